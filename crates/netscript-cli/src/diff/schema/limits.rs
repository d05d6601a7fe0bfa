//! The bounds, patterns and formats of a form.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::form::{Form, Kind};
use super::{Direction, Misfit};

/// The keywords that are compared by their text alone, and the kinds that they limit.
const LITERAL: [(&str, &[Kind]); 7] = [
    ("pattern", &[Kind::String]),
    ("format", &[Kind::String]),
    ("contentMediaType", &[Kind::String]),
    ("multipleOf", &[Kind::Integer, Kind::Number]),
    ("uniqueItems", &[Kind::Array]),
    ("contains", &[Kind::Array]),
    ("dependentRequired", &[Kind::Object]),
];

/// The side on which a bound lies. Values of [`Ordering`] say which way is stricter.
const LOWER: Ordering = Ordering::Greater;
const UPPER: Ordering = Ordering::Less;

struct Bound {
    value: Number,
    is_exclusive: bool,
}

pub(super) fn compare(direction: Direction, sent: &Form<'_>, accepted: &Form<'_>) -> Vec<Misfit> {
    let change = |name: &str, sent: Option<String>, accepted: Option<String>| {
        Misfit::new(match direction.pick((&sent, &accepted), (&accepted, &sent)) {
            (Some(old), Some(new)) => format!("had the {name} {old}, and now has {new}"),
            (Some(old), None) => format!("no longer has the {name} {old}"),
            (None, new) => format!("now has the {name} {}", new.as_deref().unwrap_or_default()),
        })
    };
    let text = |values: &[&Value]| values.first().map(ToString::to_string);

    // Over RPC these are other types than strings, and neither side takes one for the other.
    let native = [sent, accepted].map(|form| text(&form.values("x-native-type")));
    if sent.kind == Kind::String && native[0] != native[1] {
        let [ours, theirs] = native;
        return vec![change("native type", ours, theirs)];
    }
    let mut misfits = Vec::new();
    for (keyword, side) in
        bounds_of(sent.kind).into_iter().flat_map(|pair| pair.into_iter().zip([LOWER, UPPER]))
    {
        let (ours, theirs) = (Bound::of(sent, keyword, side), Bound::of(accepted, keyword, side));
        if let Some(theirs) = theirs
            && ours.as_ref().is_none_or(|ours| theirs.strictness(ours, side).is_gt())
        {
            misfits.push(change(keyword, ours.map(Bound::describe), Some(theirs.describe())));
        }
    }
    let applying = LITERAL.iter().filter(|(_, kinds)| kinds.contains(&sent.kind));
    for keyword in applying.map(|(keyword, _)| *keyword).chain(["not", "if", "then", "else"]) {
        let ours = sent.values(keyword);
        for theirs in accepted.values(keyword) {
            if !ours.contains(&theirs) && is_a_limit(keyword, theirs) {
                misfits.push(change(keyword, text(&ours), text(&[theirs])));
            }
        }
    }
    misfits
}

const fn bounds_of(kind: Kind) -> Option<[&'static str; 2]> {
    match kind {
        Kind::Integer | Kind::Number => Some(["minimum", "maximum"]),
        Kind::String => Some(["minLength", "maxLength"]),
        Kind::Array => Some(["minItems", "maxItems"]),
        Kind::Object => Some(["minProperties", "maxProperties"]),
        Kind::Null | Kind::Boolean => None,
    }
}

fn is_a_limit(keyword: &str, value: &Value) -> bool {
    match keyword {
        "uniqueItems" => value == true,
        // A wide integer is also a string of digits, and its bounds say all that its format does.
        "format" => !value.as_str().is_some_and(|format| {
            format.trim_start_matches('u').trim_end_matches(|c: char| c.is_ascii_digit()) == "int"
        }),
        _ => true,
    }
}

impl Bound {
    /// The strictest bound that a form has on one side.
    fn of(form: &Form<'_>, keyword: &str, side: Ordering) -> Option<Self> {
        let inclusive = |value| Self { value, is_exclusive: false };
        let stated =
            |keyword| form.values(keyword).into_iter().filter_map(|v| v.as_number().cloned());
        let mut bounds: Vec<_> = stated(keyword).map(inclusive).collect();
        match (form.kind, form.constant) {
            (_, Some(Value::Number(number))) => return Some(inclusive(number.clone())),
            (_, Some(Value::String(text))) => return Some(inclusive(text.chars().count().into())),
            (Kind::Integer | Kind::Number, _) => {
                let keyword = if side == LOWER { "exclusiveMinimum" } else { "exclusiveMaximum" };
                bounds.extend(stated(keyword).map(|value| {
                    let next = value.as_i128().and_then(|n| Number::from_i128(n + side as i128));
                    let next = next.filter(|_| form.kind == Kind::Integer);
                    next.map_or(Self { value, is_exclusive: true }, inclusive)
                }));
            }
            // No length is below 0.
            _ => bounds.retain(|bound| side == UPPER || bound.value.as_u64() != Some(0)),
        }
        bounds.into_iter().max_by(|one, other| one.strictness(other, side))
    }

    fn strictness(&self, other: &Self, side: Ordering) -> Ordering {
        let order = match self.value.as_i128().zip(other.value.as_i128()) {
            Some((ours, theirs)) => ours.cmp(&theirs),
            None => {
                self.value.as_f64().partial_cmp(&other.value.as_f64()).unwrap_or(Ordering::Equal)
            }
        };
        let order = if side == LOWER { order } else { order.reverse() };
        order.then(self.is_exclusive.cmp(&other.is_exclusive))
    }

    fn describe(self) -> String {
        format!("{}{}", self.value, if self.is_exclusive { " (exclusive)" } else { "" })
    }
}
