//! Hashes a text with and without its optional members, within a budget.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::optional::Optional;

/// A real mismatch uses all of this up.
const MAX_BYTES: usize = 2 << 20;
const MIN_TRIES: usize = 8;
const MAX_TRIES: usize = 4096;

/// Whether some choice among `optional` gives `text` the hash `wanted`.
pub(super) fn finds(wanted: &[u8], text: &str, optional: &[Optional]) -> bool {
    let mut spelled = Vec::with_capacity(text.len());
    let mut fits = |keeps: &dyn Fn(usize) -> bool| {
        spell(&mut spelled, text.as_bytes(), optional, keeps);
        Sha256::digest(&spelled)[..] == *wanted
    };
    if fits(&|_| true) || fits(&|_| false) {
        return true;
    }
    // A schema's default, or a fingerprint's `?? null`, treats a field alike in all items of a list.
    let mut numbers = HashMap::new();
    let by_field = optional.iter().map(|member| {
        let next = numbers.len();
        *numbers.entry((&member.field, member.is_likely)).or_insert(next)
    });
    let mut groupings = vec![(by_field.collect::<Vec<_>>(), numbers.len())];
    if numbers.len() < optional.len() {
        groupings.push(((0..optional.len()).collect(), optional.len()));
    }
    let tries = (MAX_BYTES / text.len()).clamp(MIN_TRIES, MAX_TRIES);
    groupings.iter().any(|(group_of, groups)| {
        subsets(*groups)
            .take(tries)
            .any(|flipped| fits(&|at| optional[at].is_likely != flipped.contains(&group_of[at])))
    })
}

fn spell(spelled: &mut Vec<u8>, text: &[u8], optional: &[Optional], keeps: &dyn Fn(usize) -> bool) {
    spelled.clear();
    let mut copied = 0;
    for (_, Optional { span, .. }) in optional.iter().enumerate().filter(|(at, _)| !keeps(*at)) {
        spelled.extend_from_slice(&text[copied..span.start]);
        copied = span.end;
        // One comma goes with the member: the next, or else the one before.
        if text[copied] == b',' {
            copied += 1;
        } else {
            spelled.pop_if(|byte| *byte == b',');
        }
    }
    spelled.extend_from_slice(&text[copied..]);
}

/// The subsets of `0..count`, the smaller ones first.
fn subsets(count: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors(Some(Vec::new()), move |last: &Vec<usize>| {
        let size = last.len();
        match (0..size).rfind(|&at| last[at] + size - at < count) {
            Some(at) => Some(last[..at].iter().copied().chain(last[at] + 1..).take(size).collect()),
            None => (size < count).then(|| (0..=size).collect()),
        }
    })
}
