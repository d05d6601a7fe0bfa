//! States each constraint that was written on a field, whatever the field's type, or refuses it.

use serde_json::{Value, json};

use super::forms::{Definitions, Keywords, forms, has_type};
use super::newtypes::add;
use crate::schema::model::{Bound, entries};

const NOTE: &str = "x-netscript-constraints";

/// The formats that are constraints on a string, and not the names of Rust types.
const FORMATS: [&str; 5] = ["email", "uri", "ip", "ipv4", "ipv6"];

pub(super) fn state(schema: &mut Keywords, known: &Definitions) -> Result<(), String> {
    if let Some(note) = schema.shift_remove(NOTE) {
        let keywords = keywords(&note, &[schema], known).map_err(|problem| {
            format!("`{}`: {problem}", note["field"].as_str().unwrap_or_default())
        })?;
        let mut whole = std::mem::take(schema).into();
        add(&mut whole, keywords);
        *schema = whole.as_object_mut().map(std::mem::take).unwrap_or_default();
    }
    for keyword in Bound::KEYWORDS.iter().flat_map(|(_, keywords, _)| keywords) {
        if let Some(limit) = schema.get(*keyword).filter(|limit| !limit.is_number()) {
            return Err(format!("the limit `{keyword}` must be a number, not {limit}"));
        }
    }
    match schema.get("format").and_then(Value::as_str).filter(|it| FORMATS.contains(it)) {
        Some(format) => keywords(&json!({ "format": format }), &[schema], known).map(drop),
        None => Ok(()),
    }
}

/// The keywords that say what `note` does, of a value that one of `schemas` describes.
fn keywords(note: &Value, schemas: &[&Keywords], known: &Definitions) -> Result<Keywords, String> {
    let forms: Vec<_> = schemas.iter().flat_map(|schema| forms(schema, known)).collect();
    let is_untyped = forms.iter().all(|form| !form.contains_key("type"));
    let may_be = |name| is_untyped || forms.iter().any(|form| has_type(form, name));
    let is_native = |name: &str| {
        forms.iter().any(|form| form.get("x-native-type").is_some_and(|own| own == name))
    };
    let is_text = may_be("string") && !is_native("file");
    let is_number = may_be("number") || may_be("integer") || is_native("bigint");
    let is_map = may_be("object") && forms.iter().any(|form| !form.contains_key("required"));

    let mut stated = Keywords::new();
    for (name, value) in entries(note).filter(|(name, _)| *name != "field") {
        let mut limit = |applies: bool, keywords: [&str; 2]| {
            let limits = keywords.into_iter().zip([&value[0], &value[1]]);
            let limits = limits.filter(|(_, limit)| applies && !limit.is_null());
            stated.extend(limits.map(|(keyword, limit)| (keyword.to_owned(), limit.clone())));
            applies
        };
        let text = value.as_str().unwrap_or_default();
        let (applies, fits) = match name {
            "range" => (limit(is_number, ["minimum", "maximum"]), "a number"),
            "length" => (
                limit(may_be("string"), ["minLength", "maxLength"])
                    | limit(may_be("array"), ["minItems", "maxItems"])
                    | limit(is_map, ["minProperties", "maxProperties"]),
                "a string, a file, a list or a map",
            ),
            "inner" => {
                let inner = inner(value, &forms, known)?;
                let applies = !inner.is_empty();
                stated.extend(inner);
                (applies, "a list or a map")
            }
            _ => {
                let keyword = if name == "format" { name } else { "pattern" };
                let stated_text = if name == "contains" { escape(text) } else { text.into() };
                stated.insert(keyword.into(), stated_text.into());
                (is_text, "a string")
            }
        };
        if !applies {
            let name = if name == "format" { text } else { name };
            return Err(format!(
                "the constraint `{name}` needs {fits}. Write `range` for a number, `length` for a \
                 size and `inner(...)` for the items of a list, or check the value in the handler"
            ));
        }
    }
    Ok(stated)
}

/// The keywords that put `note` on the items of a list, or on the values of a map.
fn inner(note: &Value, forms: &[&Keywords], known: &Definitions) -> Result<Keywords, String> {
    let any = Keywords::new();
    let of = |schema: &Value| keywords(note, &[schema.as_object().unwrap_or(&any)], known);
    let mut stated = Keywords::new();
    for (form, (keyword, value)) in
        forms.iter().flat_map(|form| form.iter().map(move |it| (form, it)))
    {
        // A map whose keys are an enum lists them as optional properties.
        let is_map = keyword == "patternProperties" || !form.contains_key("required");
        let inner: Keywords = match keyword.as_str() {
            "items" | "additionalProperties" if value != false => of(value)?,
            "patternProperties" | "properties" if is_map => entries(value)
                .map(|(pattern, values)| Ok((pattern.to_owned(), of(values)?.into())))
                .collect::<Result<_, String>>()?,
            _ => continue,
        };
        stated.insert(keyword.clone(), inner.into());
    }
    Ok(stated)
}

fn escape(text: &str) -> String {
    let escape = |c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}
