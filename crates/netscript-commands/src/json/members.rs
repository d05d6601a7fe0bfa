//! Where the members of objects are, in a tree and in its canonical text.

use std::ops::Range;

use serde_json::Value;

use super::{CodecError, text};

/// One step down: to a member, or to a position in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// A member that holds nothing further: a scalar, `[]` or `{}`.
pub(crate) struct Member<'a> {
    /// From the root, and so ending in `key`.
    pub(crate) path: Vec<Step<'a>>,
    pub(crate) key: &'a str,
    pub(crate) value: &'a Value,
    /// Of `"key":value` in the root's canonical text.
    pub(crate) span: Range<usize>,
}

impl<'a> Member<'a> {
    pub(crate) fn parent(&self) -> &[Step<'a>] {
        self.path.split_last().map_or(&[], |(_, parent)| parent)
    }
}

pub(crate) fn locate<'v>(root: &'v Value, path: &[Step<'_>]) -> Option<&'v Value> {
    path.iter().try_fold(root, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}

/// Each member's path is copied, hashed and compared, so a long key counts for all that it holds.
const MAX_PATH_BYTES: usize = 8 << 20;

/// The innermost members of `root`, in the order of its canonical text.
pub(crate) fn members(root: &Value) -> Result<Vec<Member<'_>>, CodecError> {
    let mut walk = Walk { path: Vec::new(), offset: 0, path_bytes: 0, found: Vec::new() };
    walk.value(root)?;
    Ok(walk.found)
}

struct Walk<'a> {
    path: Vec<Step<'a>>,
    offset: usize,
    path_bytes: usize,
    found: Vec<Member<'a>>,
}

impl<'a> Walk<'a> {
    fn count_path(&mut self) -> Result<(), CodecError> {
        let keys =
            self.path.iter().map(|step| if let Step::Key(key) = step { key.len() } else { 0 });
        self.path_bytes += size_of_val(&self.path[..]) + keys.sum::<usize>();
        match self.path_bytes > MAX_PATH_BYTES {
            true => Err(CodecError::invalid("the paths to its members are too long")),
            false => Ok(()),
        }
    }

    /// Moves past `value`, and tells whether it holds nothing further.
    fn value(&mut self, value: &'a Value) -> Result<bool, CodecError> {
        match value {
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.offset += 1; // The bracket or the comma.
                    self.path.push(Step::Index(index));
                    self.value(item)?;
                    self.path.pop();
                }
            }
            Value::Object(members) if !members.is_empty() => {
                for (key, value) in text::sorted(members) {
                    let start = self.offset + 1;
                    self.offset = start + text::write(&key.as_str().into())?.len() + 1;
                    self.path.push(Step::Key(key));
                    if self.value(value)? {
                        self.count_path()?;
                        let (path, span) = (self.path.clone(), start..self.offset);
                        self.found.push(Member { path, key, value, span });
                    }
                    self.path.pop();
                }
            }
            innermost => {
                self.offset += text::write(innermost)?.len();
                return Ok(true);
            }
        }
        self.offset += 1;
        Ok(false)
    }
}
