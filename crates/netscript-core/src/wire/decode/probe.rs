//! Finds input that serde would lose by an attribute that has left no trace in the schema.
//!
//! Serde objects to a key that comes twice only if a field reads it. So sending a key twice tells
//! whether one does, however deep in flattened structs and enums it lies.

use serde::de::DeserializeOwned;

use super::clean::{Clean, Entry, Role};
use super::refusal::Refusal;
use super::tally::Tally;
use crate::{Issue, PathSegment};

const ALIAS: &str = "is not the published name of its field";
const DROPPED: &str = "belongs with other fields, of which one is missing or invalid";

type Pick<'p> = &'p dyn Fn(&Entry<'_>) -> bool;

/// Deserializes a value for the sake of its errors, and says whether that succeeded.
type Attempt = fn(Clean<'_>) -> (bool, Tally);

/// Builds the value, unless some of `input` would not reach it.
pub(super) fn build<T: DeserializeOwned>(mut input: Clean<'_>) -> Result<T, Issue> {
    let attempt: Attempt = |input| Tally::of(|| T::deserialize(input).is_ok());
    let mut built = Tally::of(|| T::deserialize(input.clone()));
    // The pattern of integer keys can also be that of a string type.
    if built.0.is_err() && input.keep_keys_as_text() {
        let again = Tally::of(|| T::deserialize(input.clone()));
        built = if again.0.is_ok() { again } else { built };
    }
    let (built, errors) = built;
    if built.is_ok() && errors.others > 0 {
        dropped(&input, errors, attempt).map_or(Ok(()), Err)?;
    }
    alias(&input, errors, attempt).map_or_else(|| built.map_err(|Refusal(issue)| issue), Err)
}

/// A key that the schema does not name and a field reads, without that field's constraints.
fn alias(input: &Clean<'_>, usual: Tally, attempt: Attempt) -> Option<Issue> {
    let pick: Pick<'_> = &|entry| matches!(entry.role, Role::Unknown | Role::Extra);
    let errors = |count, prefix| attempt(doubled(input, pick, &mut { count }, prefix)).1.refusals();
    // A type that objects to the same keys under other names just dislikes strangers.
    let is_read = |count| {
        let errors_as_sent = errors(count, "");
        errors_as_sent > usual.refusals() && errors_as_sent > errors(count, "\0")
    };
    first(input, pick, is_read).map(|path| issue(ALIAS, path))
}

/// A key that a flattened `Option` reads before it fails, and so becomes `None`.
fn dropped(input: &Clean<'_>, usual: Tally, attempt: Attempt) -> Option<Issue> {
    let mut fields = Vec::new();
    search(input, &mut |entry| {
        let is_new = |(role, key): &(Role, String)| *role != entry.role || *key != entry.key;
        if matches!(entry.role, Role::Optional(_)) && fields.iter().all(is_new) {
            fields.push((entry.role, entry.key.to_string()));
        }
        false
    });
    fields.iter().find_map(|(role, key)| {
        let pick: Pick<'_> = &|entry| entry.role == *role && entry.key == *key;
        // The repeat then takes the place of the error that was swallowed.
        let hides_an_error = |mut count| {
            let (is_ok, errors) = attempt(doubled(input, pick, &mut count, ""));
            is_ok && errors.others < usual.others
        };
        first(input, pick, hides_an_error).map(|path| issue(DROPPED, path))
    })
}

/// The path, from the inside out, of the first picked entry that makes `shows` true. That is
/// given how many of them to send twice.
fn first(
    input: &Clean<'_>,
    pick: Pick<'_>,
    shows: impl Fn(usize) -> bool,
) -> Option<Vec<PathSegment>> {
    let mut counts = Vec::new();
    search(input, &mut |entry| {
        counts.extend(pick(entry).then_some(counts.len() + 1));
        false
    });
    counts.last().filter(|all| shows(**all))?;
    let mut before = counts.partition_point(|count| !shows(*count));
    search(input, &mut |entry| pick(entry) && !take_one(&mut before))
}

fn take_one(count: &mut usize) -> bool {
    count.checked_sub(1).map(|left| *count = left).is_some()
}

/// The path, from the inside out, of the first entry that `is_it` accepts.
fn search(
    value: &Clean<'_>,
    is_it: &mut dyn FnMut(&Entry<'_>) -> bool,
) -> Option<Vec<PathSegment>> {
    let (mut path, step) = match value {
        Clean::List(items) => {
            items.iter().enumerate().find_map(|(at, it)| Some((search(it, is_it)?, at.into())))?
        }
        Clean::Object(entries) => entries.iter().find_map(|entry| {
            let path = if is_it(entry) { Vec::new() } else { search(&entry.value, is_it)? };
            Some((path, PathSegment::clipped(&entry.key)))
        })?,
        _ => return None,
    };
    path.push(step);
    Some(path)
}

/// A copy in which the first `count` picked entries come twice, with `prefix` before their keys.
fn doubled<'a>(value: &Clean<'a>, pick: Pick<'_>, count: &mut usize, prefix: &str) -> Clean<'a> {
    match value {
        Clean::List(items) => {
            Clean::List(items.iter().map(|item| doubled(item, pick, count, prefix)).collect())
        }
        Clean::Object(entries) => {
            let (mut twice, mut once) = (Vec::new(), Vec::new());
            for entry in entries {
                let is_picked = pick(entry) && take_one(count);
                let (key, value) = (entry.key.clone(), doubled(&entry.value, pick, count, prefix));
                if is_picked {
                    let values = [value, entry.value.clone()];
                    twice.extend(values.map(|it| Entry::new(format!("{prefix}{key}").into(), it)));
                } else {
                    once.push(Entry { key, value, role: entry.role });
                }
            }
            twice.append(&mut once);
            Clean::Object(twice)
        }
        other => other.clone(),
    }
}

fn issue(message: &'static str, path: Vec<PathSegment>) -> Issue {
    path.into_iter().rev().fold(Issue::new(message), Issue::at)
}
