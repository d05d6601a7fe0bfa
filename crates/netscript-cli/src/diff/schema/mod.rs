//! Whether all that one side can send is something that the other accepts.
//!
//! An old caller sends input to the new service, which sends output to the old caller. So one
//! comparison serves both directions, with the schemas swapped.

mod containers;
mod form;
mod limits;
mod unions;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Document;
use form::{Form, Kind};

/// Bounds the stack. Each level is a field or an item.
const MAX_DEPTH: usize = 128;

/// Bounds the report where a changed type is reached in very many ways.
const MAX_MISFITS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Input,
    Output,
}

/// One way in which a value that is sent may not be accepted.
#[derive(Clone)]
pub(super) struct Misfit {
    /// Such as `.lines[].sku`.
    path: String,
    problem: String,
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    fn under(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }

    pub(super) const fn is_in_a_field(&self) -> bool {
        !self.path.is_empty()
    }

    pub(super) fn describe(&self, place: &str) -> String {
        format!("{place}{} {}", self.path, self.problem)
    }
}

pub(super) fn compare(
    direction: Direction,
    old: (&Document, &Value),
    new: (&Document, &Value),
) -> Result<Vec<Misfit>> {
    let (sent, accepted) = direction.pick((old, new), (new, old));
    let mut comparison = Comparison {
        direction,
        sender: sent.0,
        receiver: accepted.0,
        assumed: Vec::new(),
        failed: HashMap::new(),
        depth: 0,
    };
    comparison.schemas(&[sent.1], &[accepted.1])
}

impl Direction {
    fn pick<T>(self, for_input: T, for_output: T) -> T {
        if self == Self::Input { for_input } else { for_output }
    }
}

/// A form that is sent and one that is accepted, by the addresses of their parts.
type Pair = (Kind, [Vec<*const Value>; 2]);

struct Comparison<'a> {
    direction: Direction,
    sender: &'a Document,
    receiver: &'a Document,
    /// The pairs that are being compared, or that fit if those do. This ends recursive types.
    assumed: Vec<Pair>,
    failed: HashMap<Pair, Vec<Misfit>>,
    depth: usize,
}

impl<'a> Comparison<'a> {
    /// Each side is a list of schemas that all apply. An empty one allows anything.
    fn schemas(&mut self, sent: &[&'a Value], accepted: &[&'a Value]) -> Result<Vec<Misfit>> {
        let sent = Form::all_of(self.sender, sent)?;
        let accepted = Form::all_of(self.receiver, accepted)?;
        if Form::allow_anything(&accepted) {
            return Ok(Vec::new());
        }
        if Form::allow_anything(&sent) {
            let problem =
                self.direction.pick("no longer accepts any value", "can now be any value");
            return Ok(vec![Misfit::new(problem)]);
        }
        self.unions(&sent, &accepted)
    }

    /// Compares the schemas of a field or an item.
    fn below(
        &mut self,
        step: &str,
        sent: &[&'a Value],
        accepted: &[&'a Value],
    ) -> Result<Vec<Misfit>> {
        Ok(self.schemas(sent, accepted)?.into_iter().map(|misfit| misfit.under(step)).collect())
    }

    /// Compares two forms of one kind.
    fn forms(&mut self, sent: &Form<'a>, accepted: &Form<'a>) -> Result<Vec<Misfit>> {
        let mut misfits = limits::compare(self.direction, sent, accepted);
        if !matches!(sent.kind, Kind::Array | Kind::Object) {
            return Ok(misfits);
        }
        let pair = (sent.kind, [sent.identity(), accepted.identity()]);
        if let Some(known) = self.failed.get(&pair) {
            return Ok(known.clone());
        }
        if self.assumed.contains(&pair) {
            return Ok(misfits);
        }
        ensure!(self.depth < MAX_DEPTH, "its types nest more than {MAX_DEPTH} deep");
        let earlier = self.assumed.len();
        self.assumed.push(pair.clone());
        self.depth += 1;
        misfits.extend(match sent.kind {
            Kind::Array => self.arrays(sent, accepted)?,
            _ => self.objects(sent, accepted)?,
        });
        self.depth -= 1;
        if !misfits.is_empty() {
            // What was found to fit since then may have rested on this pair.
            self.assumed.truncate(earlier);
            misfits.truncate(MAX_MISFITS);
            self.failed.insert(pair, misfits.clone());
        }
        Ok(misfits)
    }
}
