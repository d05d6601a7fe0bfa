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
    /// Whether the old one repeats a recursive type a few times and then ends it with `{}`.
    pub(super) is_old_unrolled: bool,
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
    /// The accepted arrays and objects around the values that are being compared.
    parents: Vec<Variant<'a>>,
    is_sent_unrolled: bool,
    /// Whether it matters which of several variants is the first to fit.
    minds_order: bool,
    minds_keys: bool,
}

impl<'a> Comparison<'a> {
    fn new(direction: Direction, documents: Documents<'a>) -> Self {
        let Documents { old, new, have_key_rules, is_old_unrolled } = documents;
        let (sender, receiver) = direction.pick((old, new), (new, old));
        Self {
            direction,
            sender,
            receiver,
            assumed: Vec::new(),
            failed: HashMap::new(),
            parents: Vec::new(),
            is_sent_unrolled: is_old_unrolled && direction == Direction::Input,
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
        if self.is_cut_off(sent)? {
            return Ok(Vec::new());
        }
        let sent = Form::all_of(self.sender, sent)?;
        let accepted = Form::all_of(self.receiver, accepted)?;
        if accepted.iter().any(Form::is_anything) {
            return Ok(Vec::new());
        }
        if sent.iter().any(Form::is_anything) {
            // A union of every kind of value, such as Zod's `json()`, is as good as anything.
            let has_a_place = |form: &Form<'_>| accepted.iter().any(|it| form.kind.fits(it.kind));
            if sent.iter().all(has_a_place) && self.unions(&sent, &accepted)?.is_empty() {
                return Ok(Vec::new());
            }
            let problem =
                self.direction.pick("no longer accepts any value", "can now be any value");
            return Ok(vec![Misfit::new(problem)]);
        }
        self.unions(&sent, &accepted)
    }

    /// Whether `sent` is where its writer gave up on a recursive type, and so says nothing.
    fn is_cut_off(&self, sent: &[&'a Schema<'a>]) -> Result<bool> {
        let repeats = |(at, parent)| self.parents[..at].contains(parent);
        Ok(self.is_sent_unrolled
            && !sent.is_empty()
            && self.parents.iter().enumerate().any(repeats)
            && Form::all_of(self.sender, sent)?.iter().any(Form::is_anything))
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
        if self.parents.len() >= MAX_DEPTH {
            return Err(format!("its types nest more than {MAX_DEPTH} deep"));
        }
        let earlier = self.assumed.len();
        self.assumed.push(pair.clone());
        self.parents.push(accepted.variant.clone());
        misfits.extend(match sent.kind {
            JsonType::Array => self.arrays(&sent.variant, &accepted.variant)?,
            _ => self.objects(&sent.variant, &accepted.variant)?,
        });
        self.parents.pop();
        if !misfits.is_empty() {
            // What was found to fit since then may have rested on this pair.
            self.assumed.truncate(earlier);
            misfits.truncate(MAX_MISFITS);
            self.failed.insert(pair, misfits.clone());
        }
        Ok(misfits)
    }
}
