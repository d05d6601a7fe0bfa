//! A schema as a flat list of the forms that a value can take.

use std::ptr;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::MAX_DEPTH;
use crate::diff::{Document, entries, items};

/// Unions that are flattened into one struct multiply.
const MAX_FORMS: usize = 10_000;

/// The keywords that lead to other schemas or only describe, and so limit nothing themselves.
const NEUTRAL: &str = "$ref allOf anyOf oneOf $comment default deprecated description examples \
    readOnly title writeOnly";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

/// Each kind, its name in a schema, and its name in a sentence.
const KINDS: [(Kind, &str, &str); 7] = [
    (Kind::Null, "null", "null"),
    (Kind::Boolean, "boolean", "a boolean"),
    (Kind::Integer, "integer", "an integer"),
    (Kind::Number, "number", "a number"),
    (Kind::String, "string", "a string"),
    (Kind::Array, "array", "an array"),
    (Kind::Object, "object", "an object"),
];

impl Kind {
    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub(super) fn fits(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Integer, Self::Number)
    }

    pub(super) const fn describe(self) -> &'static str {
        KINDS[self as usize].2
    }

    fn is_allowed_by(self, part: &Value) -> bool {
        let allows =
            |name: &Value| KINDS.iter().any(|(kind, known, _)| name == known && self.fits(*kind));
        part.get("type").is_none_or(|names| allows(names) || items(names).iter().any(allows))
    }
}

/// Values of one kind, with no choice left open at the top.
#[derive(Clone)]
pub(super) struct Form<'a> {
    pub(super) kind: Kind,
    /// Set if the form has just one value.
    pub(super) constant: Option<&'a Value>,
    /// The schemas that all apply.
    parts: Vec<&'a Value>,
}

impl<'a> Form<'a> {
    /// The forms of a value to which all of `schemas` apply.
    pub(super) fn all_of(document: &'a Document, schemas: &[&'a Value]) -> Result<Vec<Self>> {
        let choices = schemas.iter().map(|schema| std::slice::from_ref(*schema));
        let variants = combine(document, vec![Vec::new()], choices, &mut Vec::new())?;
        Ok(variants.iter().flat_map(|parts| Self::split(parts)).collect())
    }

    fn split(parts: &[&'a Value]) -> Vec<Self> {
        let form = |kind: Kind, constant| {
            let is_allowed = parts.iter().all(|part| kind.is_allowed_by(part));
            is_allowed.then(|| Self { kind, constant, parts: parts.to_vec() })
        };
        let lists: Vec<_> = parts.iter().filter_map(|part| constants(part)).collect();
        let Some(first) = lists.first() else {
            let mut forms: Vec<_> =
                KINDS.iter().filter_map(|(kind, ..)| form(*kind, None)).collect();
            if forms.iter().any(|form| form.kind == Kind::Number) {
                forms.retain(|form| form.kind != Kind::Integer);
            }
            return forms;
        };
        let values = first.iter().filter(|value| lists.iter().all(|list| list.contains(value)));
        values
            .filter_map(|value| form(Kind::of(value), Some(value).filter(|v| !v.is_null())))
            .collect()
    }

    pub(super) fn allow_anything(forms: &[Self]) -> bool {
        forms.iter().any(|form| form.parts.is_empty())
    }

    pub(super) fn identity(&self) -> Vec<*const Value> {
        self.parts.iter().map(|part| ptr::from_ref(*part)).collect()
    }

    /// What its parts say for `keyword`.
    pub(super) fn values(&self, keyword: &str) -> Vec<&'a Value> {
        self.parts.iter().filter_map(|part| part.get(keyword)).collect()
    }

    /// The keys of the objects under `keyword`, each once.
    pub(super) fn keys(&self, keyword: &str) -> Vec<&'a str> {
        let mut keys = Vec::new();
        for (key, _) in self.values(keyword).into_iter().flat_map(entries) {
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        keys
    }

    /// The schemas for `key` under `keyword`.
    pub(super) fn schemas(&self, keyword: &str, key: &str) -> Vec<&'a Value> {
        self.values(keyword).into_iter().filter_map(|schemas| schemas.get(key)).collect()
    }

    pub(super) fn required(&self) -> Vec<&'a str> {
        self.values("required").into_iter().flat_map(items).filter_map(Value::as_str).collect()
    }
}

fn constants(part: &Value) -> Option<&[Value]> {
    part.get("const").map(std::slice::from_ref).or_else(|| part.get("enum").map(items))
}

/// Lists of schemas that all apply, one list for each way through the unions.
type Variants<'a> = Vec<Vec<&'a Value>>;

fn open<'a>(
    document: &'a Document,
    schema: &'a Value,
    parents: &mut Vec<&'a Value>,
) -> Result<Variants<'a>> {
    // An untagged enum can contain itself, which adds nothing to it.
    if schema == false || parents.iter().any(|parent| ptr::eq(*parent, schema)) {
        return Ok(Vec::new());
    }
    ensure!(parents.len() < MAX_DEPTH, "its references nest more than {MAX_DEPTH} deep");
    let is_neutral = |keyword| NEUTRAL.split_whitespace().any(|neutral| neutral == keyword);
    let own =
        Some(schema).filter(|schema| !entries(schema).all(|(keyword, _)| is_neutral(keyword)));
    let target = schema.get("$ref").map(|reference| document.resolve(reference)).transpose()?;
    let all = target.into_iter().chain(items(&schema["allOf"])).map(std::slice::from_ref);
    let unions =
        ["oneOf", "anyOf"].into_iter().filter_map(|keyword| schema.get(keyword)).map(items);
    parents.push(schema);
    let variants = combine(document, vec![Vec::from_iter(own)], all.chain(unions), parents);
    parents.pop();
    variants
}

/// Extends `variants` by one schema out of each list of `choices`, in every way.
fn combine<'a>(
    document: &'a Document,
    mut variants: Variants<'a>,
    choices: impl Iterator<Item = &'a [Value]>,
    parents: &mut Vec<&'a Value>,
) -> Result<Variants<'a>> {
    for schemas in choices {
        let mut longer = Vec::new();
        for schema in schemas {
            for more in open(document, schema, parents)? {
                longer.extend(variants.iter().map(|known| [&known[..], &more].concat()));
                ensure!(longer.len() <= MAX_FORMS, "a union has over {MAX_FORMS} variants");
            }
        }
        variants = longer;
    }
    Ok(variants)
}
