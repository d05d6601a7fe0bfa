//! The issue for each way to miss a shape, with the code and the parameters that Zod 4 gives.

use std::fmt::Display;

use serde_json::{Number, Value};

use super::{Kind, ShapeId, Shapes};
use crate::schema::Side;
use crate::schema::model::items;
use crate::{Issue, PathSegment};

/// The keyword under which an author words the issues of a value.
pub(super) const MESSAGE: &str = "x-message";

/// The keys that it can have: codes, and the formats of `invalid_format`.
const MESSAGE_KEYS: &str = "invalid_type too_small too_big invalid_format invalid_value \
    not_multiple_of unrecognized_keys invalid_union invalid_key custom regex email url uuid ip ipv4 \
    ipv6 hostname date time datetime duration";

/// How many values or keys an issue lists.
pub(crate) const MAX_LISTED: usize = 30;

impl Shapes {
    /// For a value that is not of this type at all.
    pub(crate) fn wrong_type(&self, id: ShapeId) -> Issue {
        let (expected, words) = match &self[id].kind {
            Kind::Nullable(inner) => return self.wrong_type(*inner),
            Kind::Union(_) => {
                let issue = Issue::coded("invalid_union", "must match one of its variants");
                return issue.with("errors", Value::Array(Vec::new()));
            }
            Kind::Text(text) => match text.choices.as_deref() {
                None => ("string", "a string"),
                Some([]) => return Issue::invalid_type("never", "is not allowed"),
                Some(choices) => return one_of("invalid_value", "values", choices),
            },
            Kind::Never => return Issue::invalid_type("never", "is not allowed"),
            Kind::Any => ("nonoptional", "JSON"),
            Kind::Null => ("null", "null"),
            Kind::Bool => ("boolean", "true or false"),
            Kind::Integer(_) => ("number", "an integer"),
            Kind::Number(_) => ("number", "a finite number"),
            Kind::Decimal(_) => ("number", "a decimal number"),
            Kind::Date => ("date", "a date such as 2030-01-31T12:00:00Z"),
            Kind::BigInt(_) => ("bigint", "a BigInt or a string of digits, within 128 bits"),
            Kind::File(_) => ("file", "a file"),
            Kind::List(list) => (if list.leading.is_empty() { "array" } else { "tuple" }, "a list"),
            Kind::Object(map) if map.fields.is_empty() && map.is_open() => ("record", "an object"),
            Kind::Object(_) | Kind::Tagged(_) => ("object", "an object"),
        };
        Issue::invalid_type(expected, format!("must be {words}"))
    }
}

/// An issue that lists `choices` as its `parameter`.
pub(crate) fn one_of<'a>(
    code: &'static str,
    parameter: &str,
    choices: impl IntoIterator<Item = &'a String>,
) -> Issue {
    let choices: Vec<_> = choices.into_iter().take(MAX_LISTED).cloned().collect();
    let quoted: Vec<_> = choices.iter().map(|choice| format!("{choice:?}")).collect();
    Issue::coded(code, format!("must be one of {}", quoted.join(", "))).with(parameter, choices)
}

pub(crate) fn unrecognized_keys(keys: &[PathSegment]) -> Issue {
    let keys = serde_json::to_value(keys).unwrap_or_default();
    let quoted: Vec<_> = items(&keys).iter().map(Value::to_string).collect();
    let what = if quoted.len() == 1 { "an unknown key" } else { "unknown keys" };
    let message = format!("has {what}: {}", quoted.join(", "));
    Issue::coded("unrecognized_keys", message).with("keys", keys)
}

/// For a key that is not of its map's key type.
pub(crate) fn invalid_key(causes: &[Issue]) -> Issue {
    let cause = causes.first().map(|it| format!(": it {}", it.message())).unwrap_or_default();
    Issue::coded("invalid_key", format!("is not a valid key{cause}"))
        .with("origin", "record")
        .with("issues", serde_json::to_value(causes).unwrap_or_default())
}

/// For a number on the wrong side of `limit`.
pub(crate) fn beyond(side: Side, limit: impl Display, is_exclusive: bool) -> Issue {
    let relation = match (side, is_exclusive) {
        (Side::Lower, false) => "at least",
        (Side::Lower, true) => "more than",
        (Side::Upper, false) => "at most",
        (Side::Upper, true) => "less than",
    };
    let text = limit.to_string();
    let number = text.parse::<Number>().map_or(Value::Null, Value::Number);
    limit_issue(side, format!("must be {relation} {text}"), number)
        .with("origin", "number")
        .with("inclusive", !is_exclusive)
}

/// For a `string`, a `file`, an `array` or a `map` whose size is on the wrong side of `limit`.
pub(crate) fn wrong_size(origin: &str, side: Side, limit: u64) -> Issue {
    let units = match origin {
        "string" => ["character", "characters"],
        "file" => ["byte", "bytes"],
        "map" => ["entry", "entries"],
        _ => ["item", "items"],
    };
    let most = if side == Side::Lower { "least" } else { "most" };
    let message = format!("must have at {most} {limit} {}", units[usize::from(limit != 1)]);
    limit_issue(side, message, limit.into()).with("origin", origin).with("inclusive", true)
}

fn limit_issue(side: Side, message: String, limit: Value) -> Issue {
    match side {
        Side::Lower => Issue::coded("too_small", message).with("minimum", limit),
        Side::Upper => Issue::coded("too_big", message).with("maximum", limit),
    }
}

pub(super) fn wrong_format(format: &str) -> Issue {
    let (name, words) = match format {
        "email" => (format, "an email address"),
        "uri" => ("url", "a URL"),
        "uuid" => (format, "a UUID"),
        "ip" => (format, "an IP address"),
        "ipv4" => (format, "an IPv4 address"),
        "ipv6" => (format, "an IPv6 address"),
        "hostname" => (format, "a host name"),
        "date" => (format, "a day such as 2030-01-31"),
        "time" => (format, "a time such as 12:00:00Z"),
        "date-time" => ("datetime", "a date such as 2030-01-31T12:00:00Z"),
        "duration" => (format, "a duration such as P1DT12H"),
        _ => return invalid_format(format, format!("must be in the format {format}")),
    };
    invalid_format(name, format!("must be {words}"))
}

pub(super) fn wrong_pattern(pattern: &str) -> Issue {
    let message = match pattern {
        r"\S" => "must not be blank".to_owned(),
        _ => format!("must match the pattern {pattern}"),
    };
    invalid_format("regex", message).with("pattern", format!("/{pattern}/"))
}

fn invalid_format(format: &str, message: String) -> Issue {
    Issue::coded("invalid_format", message).with("origin", "string").with("format", format)
}

/// An author's own words: one text for every issue of a value, or texts by code or format.
pub(crate) struct Messages(Value);

impl Messages {
    pub(super) fn read(stated: &Value) -> Result<Self, String> {
        let is_entry = |(key, text): (&String, &Value)| {
            text.is_string() && MESSAGE_KEYS.split(' ').any(|known| known == key)
        };
        match stated.is_string() || stated.as_object().is_some_and(|it| it.iter().all(is_entry)) {
            true => Ok(Self(stated.clone())),
            false => Err(format!(
                "`{MESSAGE}` is {stated}, but must be a text, or texts by these keys: {MESSAGE_KEYS}"
            )),
        }
    }

    pub(crate) fn apply(&self, issue: &mut Issue) {
        let by_format = issue.parameter("format").and_then(|it| self.0.get(it.as_str()?));
        if let Some(text) = by_format.or(self.0.get(issue.code())).unwrap_or(&self.0).as_str() {
            issue.reword(text.to_owned());
        }
    }
}
