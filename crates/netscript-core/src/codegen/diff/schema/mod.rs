//! Whether all that one side can send is something that the other accepts.
//!
//! An old caller sends input to the new service, which sends output to the old caller. So one
//! comparison serves both directions, with the schemas swapped.

mod containers;
mod defaults;
mod form;
mod limits;
mod order;
mod unions;

use std::collections::HashMap;

use super::Result;
use crate::schema::{JsonType, Model, Schema, Variant};
use form::Form;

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
    effect: Effect,
}

/// What a misfit does to the values that are sent.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// They are accepted without a field.
    Drops,
    RefusesSome,
    RefusesAll,
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into(), effect: Effect::RefusesSome }
    }

    fn with(self, effect: Effect) -> Self {
        Self { effect, ..self }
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

/// What the schemas of the two sides belong to.
#[derive(Clone, Copy)]
pub(super) struct Documents<'a> {
    pub(super) old: &'a Model<'a>,
    pub(super) new: &'a Model<'a>,
    /// Whether both state what the type of a map's keys requires.
    pub(super) have_key_rules: bool,
}

pub(super) fn compare(
    direction: Direction,
    documents: Documents<'_>,
    (old, new): (&Schema<'_>, &Schema<'_>),
) -> Result<Vec<Misfit>> {
    let (sent, accepted) = direction.pick((old, new), (new, old));
    Comparison::new(direction, documents).schemas(&[sent], &[accepted])
}

impl Direction {
    fn pick<T>(self, for_input: T, for_output: T) -> T {
        if self == Self::Input { for_input } else { for_output }
    }
}

/// A form that is sent and one that is accepted.
type Pair<'a> = (JsonType, [Variant<'a>; 2]);

struct Comparison<'a> {
    direction: Direction,
    sender: &'a Model<'a>,
    receiver: &'a Model<'a>,
    /// The pairs that are being compared, or that fit if those do. This ends recursive types.
    assumed: Vec<Pair<'a>>,
    failed: HashMap<Pair<'a>, Vec<Misfit>>,
    depth: usize,
    /// Whether it matters which of several variants is the first to fit.
    minds_order: bool,
    minds_keys: bool,
}

impl<'a> Comparison<'a> {
    fn new(direction: Direction, Documents { old, new, have_key_rules }: Documents<'a>) -> Self {
        let (sender, receiver) = direction.pick((old, new), (new, old));
        Self {
            direction,
            sender,
            receiver,
            assumed: Vec::new(),
            failed: HashMap::new(),
            depth: 0,
            minds_keys: have_key_rules,
            minds_order: direction == Direction::Input,
        }
    }

    /// Each side is a list of schemas that all apply. An empty one allows anything.
    fn schemas(
        &mut self,
        sent: &[&'a Schema<'a>],
        accepted: &[&'a Schema<'a>],
    ) -> Result<Vec<Misfit>> {
        let sent = Form::all_of(self.sender, sent)?;
        let accepted = Form::all_of(self.receiver, accepted)?;
        let is_anything = |form: &Form<'_>| form.variant.0.is_empty();
        if accepted.iter().any(is_anything) {
            return Ok(Vec::new());
        }
        if sent.iter().any(is_anything) {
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
        sent: &[&'a Schema<'a>],
        accepted: &[&'a Schema<'a>],
    ) -> Result<Vec<Misfit>> {
        Ok(self.schemas(sent, accepted)?.into_iter().map(|misfit| misfit.under(step)).collect())
    }

    /// Compares two forms of one kind.
    fn forms(&mut self, sent: &Form<'a>, accepted: &Form<'a>) -> Result<Vec<Misfit>> {
        let mut misfits = limits::compare(self.direction, sent, accepted);
        if !matches!(sent.kind, JsonType::Array | JsonType::Object) {
            return Ok(misfits);
        }
        let pair = (sent.kind, [sent.variant.clone(), accepted.variant.clone()]);
        if let Some(known) = self.failed.get(&pair) {
            return Ok(known.clone());
        }
        if self.assumed.contains(&pair) {
            return Ok(misfits);
        }
        if self.depth >= MAX_DEPTH {
            return Err(format!("its types nest more than {MAX_DEPTH} deep"));
        }
        let earlier = self.assumed.len();
        self.assumed.push(pair.clone());
        self.depth += 1;
        misfits.extend(match sent.kind {
            JsonType::Array => self.arrays(&sent.variant, &accepted.variant)?,
            _ => self.objects(&sent.variant, &accepted.variant)?,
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
