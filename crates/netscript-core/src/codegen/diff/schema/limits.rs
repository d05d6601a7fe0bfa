//! The bounds, patterns and formats of a form.

use serde_json::{Number, Value};

use super::form::Form;
use super::{Direction, Misfit};
use crate::schema::model::Bound;
use crate::schema::{JsonType, Side};

/// The keywords that are compared by their text alone, and the kinds that they limit.
const LITERAL: [(&str, &[JsonType]); 7] = [
    ("pattern", &[JsonType::String]),
    ("format", &[JsonType::String]),
    ("contentMediaType", &[JsonType::String]),
    ("multipleOf", &[JsonType::Integer, JsonType::Number]),
    ("uniqueItems", &[JsonType::Array]),
    ("contains", &[JsonType::Array]),
    ("dependentRequired", &[JsonType::Object]),
];

pub(super) fn compare(direction: Direction, sent: &Form<'_>, accepted: &Form<'_>) -> Vec<Misfit> {
    let change = |name: &str, sent: Option<String>, accepted: Option<String>| {
        Misfit::new(match direction.pick((&sent, &accepted), (&accepted, &sent)) {
            (Some(old), Some(new)) => format!("had the {name} {old}, and now has {new}"),
            (Some(old), None) => format!("no longer has the {name} {old}"),
            (None, new) => format!("now has the {name} {}", new.as_deref().unwrap_or_default()),
        })
    };
    let text = |values: &[&Value]| values.first().map(ToString::to_string);

    // Over RPC these are other types than strings and arrays. Only a set or a map is also read as one.
    let native =
        [sent, accepted].map(|form| form.variant.native_type().map(|name| format!("{name:?}")));
    let is_promised = direction == Direction::Output && native[1].is_some();
    if (sent.kind == JsonType::String || is_promised) && native[0] != native[1] {
        let [ours, theirs] = native;
        return vec![change("native type", ours, theirs)];
    }
    let mut misfits = Vec::new();
    let keywords = Bound::KEYWORDS.into_iter().find(|(on, ..)| sent.kind.fits(*on));
    for (keyword, side) in keywords.into_iter().flat_map(|it| it.1).zip([Side::Lower, Side::Upper])
    {
        let ours = bound(sent, side);
        if let Some(theirs) = bound(accepted, side)
            && ours.as_ref().is_none_or(|ours| theirs.strictness(ours).is_gt())
        {
            misfits.push(change(keyword, ours.map(describe), Some(describe(theirs))));
        }
    }
    let applying = LITERAL.iter().filter(|(_, kinds)| kinds.contains(&sent.kind));
    for keyword in applying.map(|(keyword, _)| *keyword).chain(["not", "if", "then", "else"]) {
        let [ours, theirs] =
            [sent, accepted].map(|it| it.variant.each(|part| part.json.get(keyword)));
        for theirs in theirs {
            if !ours.contains(&theirs) && is_a_limit(keyword, theirs) {
                misfits.push(change(keyword, text(&ours), text(&[theirs])));
            }
        }
    }
    misfits
}

fn is_a_limit(keyword: &str, value: &Value) -> bool {
    match keyword {
        "uniqueItems" => value == true,
        "contentMediaType" => value != "*/*",
        // A wide integer is also a string of digits, and its bounds say all that its format does.
        "format" => !value.as_str().is_some_and(|format| {
            format.trim_start_matches('u').trim_end_matches(|c: char| c.is_ascii_digit()) == "int"
        }),
        _ => true,
    }
}

/// The strictest bound that a form has on one side.
fn bound(form: &Form<'_>, side: Side) -> Option<Bound> {
    let inclusive = |value| Bound { on: form.kind, side, value, is_exclusive: false };
    match (form.constant, form.variant.bound(form.kind, side)) {
        (Some(Value::Number(number)), _) => Some(inclusive(number.clone())),
        (Some(Value::String(text)), _) => Some(inclusive(text.chars().count().into())),
        (_, Some(bound)) if form.kind == JsonType::Integer && !bound.value.is_f64() => {
            let last = bound.last_integer().and_then(Number::from_i128);
            Some(last.map_or_else(|| bound.clone(), inclusive))
        }
        // No size is below 0.
        (_, bound) => bound.cloned().filter(|bound| {
            bound.on == JsonType::Number || side == Side::Upper || bound.value.as_u64() != Some(0)
        }),
    }
}

fn describe(bound: Bound) -> String {
    format!("{}{}", bound.value, if bound.is_exclusive { " (exclusive)" } else { "" })
}
