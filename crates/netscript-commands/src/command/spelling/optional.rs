//! Which members of a fingerprint can be left out without changing what the request means.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use crate::CodecError;
use crate::json::{Member, Step, is_blank, locate, members};

/// The forms in which one request is known.
pub(super) struct Evidence<'a> {
    pub(super) fingerprint: Value,
    /// Without the fields that are not set.
    pub(super) set_in_fingerprint: Value,
    pub(super) input: &'a Value,
    pub(super) set_in_input: Value,
    /// As the caller wrote it.
    pub(super) sent: Option<Value>,
    pub(super) key_field: Option<&'a str>,
}

/// A member that the hashed text may have had or not.
pub(super) struct Optional {
    pub(super) span: Range<usize>,
    pub(super) is_likely: bool,
    /// The same for one field in all items of a list.
    pub(super) field: String,
}

impl Evidence<'_> {
    /// The optional ones among the members of the request's material.
    pub(super) fn optional(&self, material: Vec<Member<'_>>) -> Result<Vec<Optional>, CodecError> {
        let in_fingerprint: Vec<_> = material.into_iter().filter_map(below_input).collect();
        let stated = nulls(&self.set_in_input)?;
        let stated: HashSet<_> = stated.iter().map(|member| member.key).collect();
        let named: HashSet<_> =
            in_fingerprint.iter().filter(|it| it.value.is_null()).map(|it| it.key).collect();
        // A null that means something may be in the fingerprint under any other name.
        let all_are_named = stated.is_subset(&named);
        let sent = self.sent.as_ref().map(nulls).transpose()?.unwrap_or_default();
        let sent = SentNulls::new(&sent);

        let is_likely = |member: &Member<'_>| {
            let path = &member.path[..];
            if locate(&self.fingerprint, path).is_none() {
                return Some(true);
            } else if self.is_filled_in(member) {
                return Some(false);
            } else if !member.value.is_null() {
                return None;
            }
            let was_sent = sent.paths.contains(path);
            // `json!` writes an unset field as it does a null in untyped JSON. The input can tell.
            let is_unset = locate(&self.set_in_fingerprint, path).is_none()
                || (locate(self.input, path).is_some()
                    && locate(&self.set_in_input, path).is_none())
                || (!was_sent && all_are_named && !stated.contains(member.key));
            is_unset
                .then(|| was_sent || (!self.was_sent_without(member) && sent.has_one_like(path)))
        };
        let optional = in_fingerprint.iter().filter_map(|member| {
            let keys = member.path.iter().filter(|step| matches!(step, Step::Key(_)));
            let is_likely = is_likely(member)?;
            let field = format!("{:?}", keys.collect::<Vec<_>>());
            Some(Optional { span: member.span.clone(), is_likely, field })
        });
        Ok(optional.collect())
    }

    fn was_sent_without(&self, member: &Member<'_>) -> bool {
        let holder = |root| locate(root, member.parent()).and_then(Value::as_object);
        let Some((sent, input)) = self.sent.as_ref().and_then(holder).zip(holder(self.input))
        else {
            return false;
        };
        // With a key that the input lacks, it may be another object, or one with renamed fields.
        let is_known = |(key, value): (&String, &Value)| {
            let is_skipped = value.is_null() || (is_blank(value) && value != member.value);
            input.contains_key(key) || is_skipped || Some(key.as_str()) == self.key_field
        };
        !sent.contains_key(member.key) && sent.len() <= MAX_FIELDS && sent.iter().all(is_known)
    }

    /// Whether `#[serde(default)]` made this value.
    fn is_filled_in(&self, member: &Member<'_>) -> bool {
        is_blank(member.value)
            && locate(self.input, &member.path) == Some(member.value)
            && self.was_sent_without(member)
    }
}

/// A larger object is a map, which has no optional fields. Each member looks at all its siblings.
const MAX_FIELDS: usize = 256;

fn below_input(mut member: Member<'_>) -> Option<Member<'_>> {
    (member.path.len() > 1 && member.path.remove(0) == Step::Key("input")).then_some(member)
}

fn nulls(value: &Value) -> Result<Vec<Member<'_>>, CodecError> {
    Ok(members(value)?.into_iter().filter(|member| member.value.is_null()).collect())
}

struct SentNulls<'a> {
    paths: HashSet<&'a [Step<'a>]>,
    /// Each path without its first step.
    inner: HashSet<&'a [Step<'a>]>,
}

impl<'a> SentNulls<'a> {
    fn new(nulls: &'a [Member<'a>]) -> Self {
        let paths: HashSet<_> = nulls.iter().map(|member| &member.path[..]).collect();
        Self { inner: paths.iter().map(|path| &path[1..]).collect(), paths }
    }

    /// For a fingerprint that wraps the input, is one part of it, or has renamed one.
    fn has_one_like(&self, path: &[Step<'_>]) -> bool {
        let inner = &path[1..];
        self.paths.contains(inner)
            || self.inner.contains(path)
            || (!inner.is_empty() && self.inner.contains(inner))
    }
}
