//! Finds the schemas inside a schema, and behind its references.

use serde_json::{Map, Value};

use crate::schema::model::{Schema, entries, items};
use crate::schema::names::referenced;

pub(super) type Keywords = Map<String, Value>;

/// Named types, by the names that schemars gave them.
pub(super) type Definitions = Map<String, Value>;

pub(super) const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Calls `visit` on a schema and then on each schema inside it.
pub(in crate::schema) fn walk(schema: &mut Value, mut visit: impl FnMut(&mut Keywords)) {
    let mut stack = vec![schema];
    while let Some(schema) = stack.pop() {
        let Value::Object(schema) = schema else { continue };
        visit(schema);
        let known = stack.len();
        stack.extend(Schema::directly_inside(schema).map(|(_, inner)| inner));
        stack[known..].reverse();
    }
}

impl Schema<'_> {
    /// The schemas one level inside the JSON of a schema, each with the keyword that holds it.
    pub(crate) fn directly_inside(
        schema: &mut Keywords,
    ) -> impl Iterator<Item = (&str, &mut Value)> {
        schema.iter_mut().flat_map(|(keyword, value)| {
            let inside = match (keyword.as_str(), value) {
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                    list.iter_mut().collect()
                }
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "$defs",
                    Value::Object(map),
                ) => map.values_mut().collect(),
                (
                    "items"
                    | "contains"
                    | "unevaluatedItems"
                    | "additionalProperties"
                    | "unevaluatedProperties"
                    | "propertyNames"
                    | "contentSchema"
                    | "not"
                    | "if"
                    | "then"
                    | "else",
                    inner,
                ) => vec![inner],
                _ => Vec::new(),
            };
            inside.into_iter().map(|inner| (keyword.as_str(), inner))
        })
    }
}

/// `schema`, and all that describe the same value through references and combinators.
pub(super) fn forms<'a>(schema: &'a Keywords, known: &'a Definitions) -> Vec<&'a Keywords> {
    let mut forms = vec![schema];
    let mut next = 0;
    while let Some(&form) = forms.get(next) {
        let target = referenced(form).and_then(|name| known.get(&name));
        let combined = COMBINATORS.iter().filter_map(|it| form.get(*it)).flat_map(items);
        for more in target.into_iter().chain(combined).filter_map(Value::as_object) {
            if !forms.iter().any(|form| std::ptr::eq(*form, more)) {
                forms.push(more);
            }
        }
        next += 1;
    }
    forms
}

pub(super) fn has_type(schema: &Keywords, name: &str) -> bool {
    schema.get("type").is_some_and(|own| own == name || items(own).iter().any(|it| it == name))
}

/// The names of the properties of `schema`, in any of its forms.
pub(super) fn property_names(schema: &Keywords, known: &Definitions) -> Vec<String> {
    let maps = forms(schema, known).into_iter().filter_map(|form| form.get("properties"));
    maps.flat_map(entries).map(|(name, _)| name.to_owned()).collect()
}
