//! Judges a tree by its shape, converts what the protocol allows, and names each issue.

mod containers;
mod decimals;
mod fields;
mod scalars;
mod unions;

use std::ops::RangeInclusive;

use super::Target;
use super::clean::Clean;
use crate::json::encode::MIN_PATH_BUDGET;
use crate::json::{MAX_DEPTH, Node};
use crate::schema::shape::issues::wrong_size;
use crate::schema::shape::{Kind, Object, Shape};
use crate::schema::{ShapeId, Shapes, Side};
use crate::{Issue, PathSegment};

/// Checking stops at this many issues.
const MAX_ISSUES: usize = 100;

/// How many holes the indexed lists of one input may have.
const MAX_HOLES: usize = 10_000;

/// Gives the clean value, and whether it has keys that serde may read otherwise than the schema.
pub(super) fn check<'a>(
    target: Target<'a>,
    input: &'a Node<'a>,
    size: usize,
) -> Result<(Clean<'a>, bool), Vec<Issue>> {
    let mut checker = Checker { coerce: target.coerce, ..Checker::new(target.shapes, size) };
    let clean = match input {
        Node::Undefined => checker.nothing(target.shape),
        input => checker.value(target.shape, input),
    };
    if checker.trial_steps_left == 0 {
        return Err(vec![Issue::new("takes too long to match against its untagged variants")]);
    }
    if checker.issues.is_empty() { Ok((clean, checker.is_in_doubt)) } else { Err(checker.issues) }
}

/// What keeps `key` from being a key of this map.
pub(super) fn check_key(shapes: &Shapes, map: &Object, key: &str) -> Vec<Issue> {
    let Some(shape) = map.keys else { return Vec::new() };
    // Keys that are integers have no other way to be written than as text.
    let integer = shapes[shape]
        .kind
        .children()
        .into_iter()
        .find(|it| matches!(shapes[*it].kind, Kind::Integer(_)));
    let shape = integer.unwrap_or(shape);
    let target = Target { shapes, shape, coerce: false };
    check(target, &Node::Field(key.into()), key.len()).err().unwrap_or_default()
}

/// How an output of `size` bytes differs from its shape.
pub(crate) fn check_output(
    shapes: &Shapes,
    shape: ShapeId,
    output: &Node<'_>,
    size: usize,
) -> Vec<Issue> {
    let mut checker = Checker { is_output: true, ..Checker::new(shapes, size) };
    checker.value(shape, output);
    if checker.trial_steps_left == 0 { Vec::new() } else { checker.issues }
}

struct Checker<'a> {
    shapes: &'a Shapes,
    coerce: bool,
    /// An output has no keys but the published ones, and all of its Dates and BigInts are tagged.
    is_output: bool,
    is_in_doubt: bool,
    issues: Vec<Issue>,
    faults: Faults,
    /// While a union's variant is being tried, faults are only counted.
    is_trial: bool,
    /// Nested untagged unions take exponential time, here and then in serde.
    trial_steps_left: usize,
    holes_left: usize,
    /// How many untyped integers JavaScript would round, and what their paths may still cost.
    big_ints: usize,
    path_bytes_left: usize,
    depth: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Faults {
    /// Values that the Rust type cannot hold.
    misfits: usize,
    /// Values that it can hold but that break a constraint.
    breaches: usize,
}

impl<'a> Checker<'a> {
    fn new(shapes: &'a Shapes, size: usize) -> Self {
        Self {
            shapes,
            coerce: false,
            is_output: false,
            is_in_doubt: false,
            issues: Vec::new(),
            faults: Faults::default(),
            is_trial: false,
            trial_steps_left: size.saturating_mul(32).saturating_add(10_000),
            holes_left: MAX_HOLES,
            big_ints: 0,
            path_bytes_left: size.saturating_mul(8).saturating_add(MIN_PATH_BUDGET / 2),
            depth: 0,
        }
    }

    /// After a fault the result is only a placeholder.
    fn value(&mut self, id: ShapeId, node: &'a Node<'a>) -> Clean<'a> {
        if self.is_trial {
            self.trial_steps_left = self.trial_steps_left.saturating_sub(1);
        }
        if self.must_stop() {
            self.faults.misfits += 1;
            return Clean::Null;
        }
        if let Some(text) = self.json_text(id, node) {
            return self.json(id, text);
        }
        let Shape { kind, rules, .. } = &self.shapes[id];
        let (misfits_before, known) = (self.faults.misfits, self.issues.len());
        // `None` for a value of another type.
        let clean = match (kind, node) {
            (_, Node::Invalid(message)) => Some(self.unfit(id, message)),
            (Kind::Null | Kind::Nullable(_), Node::Null | Node::Undefined) => Some(Clean::Null),
            (Kind::Never | Kind::Null, _) => None,
            (Kind::Nullable(inner), _) if self.is_blank(*inner, node) => Some(Clean::Null),
            (Kind::Nullable(inner), _) => Some(self.value(*inner, node)),
            (Kind::Any, _) if self.is_output && rules.is_empty() => Some(self.sent_as_is(node)),
            (Kind::Any, _) => Some(self.untyped(node)),
            (_, Node::Undefined) => Some(self.unfit(id, "is required")),
            (Kind::Bool, _) => self.boolean(node),
            (Kind::Integer(integer), _) => self.integer(integer, node),
            (Kind::Number(number), _) => self.number(number, node),
            (Kind::Text(text), _) => self.text(text, node),
            (Kind::Date, _) => self.date(node),
            (Kind::BigInt(limits), _) => self.big_int(limits, node),
            (Kind::Decimal(limits), _) => self.decimal(limits, node),
            (Kind::File(file), _) => self.file(file, node),
            (Kind::List(list), _) => self.list(list, node),
            (Kind::Object(object), _) => self.object(object, node),
            (Kind::Tagged(tagged), _) => self.tagged(tagged, node),
            (Kind::Union(union), _) => self.union(union, node),
        };
        let shapes = self.shapes;
        let clean = clean.unwrap_or_else(|| self.misfit(|| shapes.wrong_type(id)));
        if !rules.is_empty() && self.faults.misfits == misfits_before {
            let value = serde_json::to_value(&clean).unwrap_or_default();
            for rule in rules {
                let as_number = || value.as_str()?.parse().ok().map(serde_json::Value::Number);
                let number = (rule.keyword() == "multipleOf").then(as_number).flatten();
                let Some(issue) = rule.objection(number.as_ref().unwrap_or(&value)) else {
                    continue;
                };
                let Faults { misfits, breaches } = &mut self.faults;
                *if rule.is_of_the_type { misfits } else { breaches } += 1;
                self.report(|| issue);
            }
        }
        self.reword(id, known);
        clean
    }

    /// Gives the issues from `known` on that are about the value itself their author's words.
    fn reword(&mut self, id: ShapeId, known: usize) {
        if let Some(messages) = &self.shapes[id].messages {
            let own = self.issues[known..].iter_mut().filter(|issue| issue.path().is_empty());
            own.for_each(|issue| messages.apply(issue));
        }
    }

    /// Reports what is no value of the type, for the reason that `message` gives.
    fn unfit(&mut self, id: ShapeId, message: &'static str) -> Clean<'a> {
        let (shapes, known) = (self.shapes, self.issues.len());
        self.misfit(|| shapes.wrong_type(id));
        self.issues[known..].iter_mut().for_each(|issue| issue.reword(message));
        self.reword(id, known);
        Clean::Null
    }

    /// The input of a call that sent none.
    fn nothing(&mut self, id: ShapeId) -> Clean<'a> {
        match &self.shapes[id].kind {
            Kind::Object(object) if object.required_count == 0 => self.empty(id),
            Kind::Any | Kind::Null | Kind::Nullable(_) => Clean::Null,
            _ => self.absent(id, false),
        }
    }

    /// A required value that was not sent.
    fn absent(&mut self, id: ShapeId, is_form: bool) -> Clean<'a> {
        match self.shapes[id].kind {
            // Queries and forms have no way to write an empty list or object.
            Kind::List(_) | Kind::Object(_) if is_form => self.empty(id),
            _ => self.unfit(id, "is required"),
        }
    }

    fn empty(&mut self, id: ShapeId) -> Clean<'a> {
        static EMPTY: Node<'static> = Node::Indexed(std::collections::BTreeMap::new());
        self.value(id, &EMPTY)
    }

    /// Checks a child, and puts `segment` on the path of each issue in it.
    fn under(
        &mut self,
        segment: impl FnOnce() -> PathSegment,
        check: impl FnOnce(&mut Self) -> Clean<'a>,
    ) -> Clean<'a> {
        let known = self.issues.len();
        self.depth += 1;
        let clean = match self.depth > MAX_DEPTH {
            true => self.misfit(|| Issue::new("is nested too deeply")),
            false => check(self),
        };
        self.depth -= 1;
        if self.issues.len() > known {
            let segment = segment();
            self.issues[known..].iter_mut().for_each(|issue| issue.nest_under(segment.clone()));
        }
        clean
    }

    fn must_stop(&self) -> bool {
        self.issues.len() >= MAX_ISSUES || self.trial_steps_left == 0
    }

    fn misfit(&mut self, issue: impl FnOnce() -> Issue) -> Clean<'a> {
        self.faults.misfits += 1;
        self.report(issue);
        Clean::Null
    }

    fn breach(&mut self, issue: impl FnOnce() -> Issue) {
        self.faults.breaches += 1;
        self.report(issue);
    }

    fn report(&mut self, issue: impl FnOnce() -> Issue) {
        if !self.is_trial && self.issues.len() < MAX_ISSUES {
            self.issues.push(issue());
        }
    }

    /// Reports the `size` of a `string`, a `file` or an `array` if it is out of `allowed`.
    fn size(&mut self, origin: &str, size: usize, allowed: &RangeInclusive<usize>, is_exact: bool) {
        let (side, limit) = match allowed.clone().into_inner() {
            (min, _) if size < min => (Side::Lower, min),
            (_, max) if size > max => (Side::Upper, max),
            _ => return,
        };
        let issue = || wrong_size(origin, side, limit as u64);
        self.breach(|| if is_exact { issue().with("exact", true) } else { issue() });
    }
}
