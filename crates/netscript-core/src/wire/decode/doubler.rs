//! The copies of an input with which serde is probed.

use super::clean::{Clean, Entry};

pub(super) type Pick<'p> = &'p dyn Fn(&Entry<'_>) -> bool;

/// Makes a copy in which the first `count` picked entries come twice, with `prefix` before their keys.
pub(super) struct Doubler<'p> {
    pub(super) pick: Pick<'p>,
    pub(super) count: usize,
    pub(super) prefix: &'p str,
    pub(super) place: Place,
}

/// Where in its object a repeat comes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    First,
    Last,
    /// The entry does not come even once.
    Nowhere,
}

impl Doubler<'_> {
    pub(super) fn copy<'a>(&mut self, value: &Clean<'a>) -> Clean<'a> {
        let entries = match value {
            Clean::List(items) => {
                return Clean::List(items.iter().map(|it| self.copy(it)).collect());
            }
            Clean::Object(entries) => entries,
            other => return other.clone(),
        };
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for entry in entries {
            let is_picked = (self.pick)(entry) && take_one(&mut self.count);
            if is_picked && self.place == Place::Nowhere {
                continue;
            }
            let value = self.copy(&entry.value);
            let rest = if self.place == Place::First { &mut after } else { &mut before };
            if !is_picked {
                rest.push(Entry { key: entry.key.clone(), value, role: entry.role });
                continue;
            }
            let named = |value| Entry::new(format!("{}{}", self.prefix, entry.key).into(), value);
            before.push(named(value));
            let repeats = if self.place == Place::First { &mut before } else { &mut after };
            repeats.push(named(without(&entry.value, self.pick)));
        }
        before.append(&mut after);
        Clean::Object(before)
    }
}

/// A copy without the picked entries, which in a recursive type would be copied at every level.
fn without<'a>(value: &Clean<'a>, pick: Pick<'_>) -> Clean<'a> {
    match value {
        Clean::List(items) => Clean::List(items.iter().map(|it| without(it, pick)).collect()),
        Clean::Object(entries) => {
            let copy = |it: &Entry<'a>| Entry {
                key: it.key.clone(),
                value: without(&it.value, pick),
                role: it.role,
            };
            Clean::Object(entries.iter().filter(|it| !pick(it)).map(copy).collect())
        }
        other => other.clone(),
    }
}

pub(super) fn take_one(count: &mut usize) -> bool {
    count.checked_sub(1).map(|left| *count = left).is_some()
}
