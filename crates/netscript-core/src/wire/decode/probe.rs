//! Finds input that serde would lose by an attribute that has left no trace in the schema.
//!
//! Serde objects to a key that comes twice only if a field reads it. So sending a key twice tells
//! whether one does, however deep in flattened structs and enums it lies.

use serde::de::DeserializeOwned;

use super::clean::{Clean, Entry, Role};
use super::doubler::{Doubler, Pick, Place, take_one};
use super::refusal::Refusal;
use super::tally::Tally;
use crate::{Issue, PathSegment};

const ALIAS: &str = "is not the published name of its field";
const DROPPED: &str = "belongs with other fields, of which one is missing or invalid";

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
    let errors = |count, prefix| {
        attempt(Doubler { pick, count, prefix, place: Place::First }.copy(input)).1.refusals()
    };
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
        if matches!(entry.role, Role::Optional { .. }) && fields.iter().all(is_new) {
            fields.push((entry.role, entry.key.to_string()));
        }
        false
    });
    fields.iter().find_map(|(role, key)| {
        let pick: Pick<'_> = &|entry| entry.role == *role && entry.key == *key;
        let is_nesting = matches!(role, Role::Optional { is_nesting: true, .. });
        let is_dropped = |count| {
            let run = |place| attempt(Doubler { pick, count, prefix: "", place }.copy(input));
            has_failed(run, count, usual, is_nesting)
        };
        first(input, pick, is_dropped).map(|path| issue(DROPPED, path))
    })
}

/// Whether one of the `count` flattened `Option`s whose key `run` repeats has failed. An error alone
/// does not show that, since an untagged enum makes one for each variant that it tries in vain.
fn has_failed(
    run: impl Fn(Place) -> (bool, Tally),
    count: usize,
    usual: Tally,
    is_nesting: bool,
) -> bool {
    let (true, late) = run(Place::Last) else { return false };
    let suspect = |it: Tally| if is_nesting { it.wrong_values() } else { it.others };
    let stops_midway = late.repeated_fields < usual.repeated_fields + count;
    let fails_at_the_end = suspect(late) < suspect(usual);
    // An early repeat takes the place of an error in another field.
    let is_elsewhere = || matches!(run(Place::First), (true, it) if it.others < usual.others);
    // A map reads both values, and an externally tagged enum only one. Neither objects.
    let is_in_this_field = || {
        suspect(late) == suspect(usual)
            && matches!(run(Place::Nowhere), (true, it) if it.wrong_values() < usual.wrong_values()
                && it.missing_variants == usual.missing_variants)
    };
    (stops_midway || fails_at_the_end) && (is_elsewhere() || is_in_this_field())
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

fn issue(message: &'static str, path: Vec<PathSegment>) -> Issue {
    path.into_iter().rev().fold(Issue::new(message), Issue::at)
}
