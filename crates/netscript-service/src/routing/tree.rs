//! Matches REST paths: a literal before `{name}` before `{+name}`, with backtracking.

use std::collections::BTreeMap;

use netscript_core::contract::Segment;

/// Its values are indexes of procedures.
#[derive(Default)]
pub(super) struct Tree {
    ending_here: Vec<usize>,
    literals: BTreeMap<String, Self>,
    param: Option<Box<Self>>,
    taking_the_rest: Vec<usize>,
}

impl Tree {
    pub(super) fn insert(&mut self, segments: &[Segment], value: usize) {
        match segments.split_first() {
            None => self.ending_here.push(value),
            Some((Segment::Rest(_), _)) => self.taking_the_rest.push(value),
            Some((Segment::Param(_), rest)) => {
                self.param.get_or_insert_default().insert(rest, value)
            }
            Some((Segment::Literal(text), rest)) => {
                self.literals.entry(text.clone()).or_default().insert(rest, value);
            }
        }
    }

    /// The best match that `accept` takes, for a path that is empty or starts with a slash.
    pub(super) fn find(&self, path: &str, accept: &impl Fn(usize) -> bool) -> Option<usize> {
        let first = |values: &[usize]| values.iter().copied().find(|value| accept(*value));
        let Some(path) = path.strip_prefix('/') else { return first(&self.ending_here) };
        let (segment, rest) =
            path.split_at(path.bytes().position(|b| b == b'/').unwrap_or(path.len()));
        let by_literal = self.literals.get(segment).and_then(|tree| tree.find(rest, accept));
        by_literal
            .or_else(|| self.param.as_ref().filter(|_| !segment.is_empty())?.find(rest, accept))
            .or_else(|| first(&self.taking_the_rest).filter(|_| !path.is_empty()))
    }
}
