//! A schema as a flat list of the forms that a value can take.

use serde_json::Value;

use crate::codegen::diff::Result;
use crate::schema::{JsonType, Model, Schema, Variant};

/// Values of one type, with no choice left open at the top.
pub(super) struct Form<'a> {
    pub(super) kind: JsonType,
    /// Set if the form has just one value.
    pub(super) constant: Option<&'a Value>,
    pub(super) variant: Variant<'a>,
}

impl<'a> Form<'a> {
    /// The forms of a value to which all of `schemas` apply.
    pub(super) fn all_of(model: &'a Model<'a>, schemas: &[&'a Schema<'a>]) -> Result<Vec<Self>> {
        let expansion = model.expand(schemas);
        expansion
            .fault
            .map_or_else(|| Ok(expansion.variants.iter().flat_map(Self::split).collect()), Err)
    }

    fn split(variant: &Variant<'a>) -> Vec<Self> {
        let form = |kind, constant| Self { kind, constant, variant: variant.clone() };
        let Some(values) = variant.constants() else {
            return variant.types().into_iter().map(|kind| form(kind, None)).collect();
        };
        let forms = values.into_iter().map(|v| form(JsonType::of(v), (!v.is_null()).then_some(v)));
        forms.filter(|form| variant.allows(form.kind)).collect()
    }

    pub(super) fn is_anything(&self) -> bool {
        self.variant.0.is_empty()
    }

    pub(super) fn describe(&self) -> String {
        match self.kind.name() {
            "null" => "null".into(),
            name if name.starts_with(['a', 'i', 'o']) => format!("an {name}"),
            name => format!("a {name}"),
        }
    }
}
