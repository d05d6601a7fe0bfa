//! Questions about published schemas.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Field, JsonType, Model, REF_PREFIX, Schema, Schemas, Variant, with_users};

impl<'s> Schemas<'s> {
    pub(crate) fn named(&self, name: &str) -> Option<&Schema<'s>> {
        self.model.targets.get(format!("{REF_PREFIX}{name}").as_str())
    }

    /// The forms that a value can take. A bare `null` is left out.
    pub(crate) fn variants(&'s self, schema: &'s Schema<'s>) -> Vec<Variant<'s>> {
        let mut variants = self.model.expand(&[schema]).variants;
        variants.retain(|variant| !variant.0.iter().any(|part| part.is_only(JsonType::Null)));
        variants
    }

    /// The properties of every variant. One is required if all variants require it.
    pub(crate) fn fields(&'s self, schema: &'s Schema<'s>) -> Vec<Field<'s>> {
        let variants = self.variants(schema);
        let mut fields = IndexMap::new();
        for field @ Field { name, .. } in variants.iter().flat_map(Variant::fields) {
            let requires = |it: &Variant<'_>| it.requires(name) && !it.property(name).is_empty();
            let merged = || Field { required: variants.iter().all(requires), ..field };
            fields.entry(name).or_insert_with(merged);
        }
        fields.into_values().collect()
    }

    pub(crate) fn field(&'s self, schema: &'s Schema<'s>, name: &str) -> Option<Field<'s>> {
        self.fields(schema).into_iter().find(|field| field.name == name)
    }

    /// The one schema that states all of a value, if that is always a struct.
    pub(crate) fn lone_struct(&'s self, schema: &'s Schema<'s>) -> Option<&'s Schema<'s>> {
        let [variant] = &self.model.expand(&[schema]).variants[..] else { return None };
        let [only] = variant.0[..] else { return None };
        (only.is_only(JsonType::Object) && !variant.is_map()).then_some(only)
    }

    /// Whether some variant has one of these types, or any type at all.
    pub(crate) fn may_be(&self, schema: &Schema<'_>, types: &[JsonType]) -> bool {
        self.variants(schema).iter().any(|variant| types.iter().any(|it| variant.allows(*it)))
    }

    /// Whether some variant takes keys that it does not name.
    pub(crate) fn is_open(&self, schema: &Schema<'_>) -> bool {
        let takes_more = |part: &&Schema<'_>| {
            !part.patterns.is_empty() || part.other_keys().any(|rule| !rule.is_never())
        };
        self.variants(schema).iter().any(|Variant(parts)| {
            parts.iter().any(takes_more) || parts.iter().all(|part| part.types.is_none())
        })
    }

    /// The media type of a value that is one file.
    pub(crate) fn lone_file(&'s self, schema: &'s Schema<'s>) -> Option<&'s str> {
        let [only] = &self.variants(schema)[..] else { return None };
        only.0
            .iter()
            .find_map(|part| part.media_type)
            .filter(|_| only.native_type() == Some("file"))
    }

    /// Whether a file can occur in a value, at any depth.
    pub(crate) fn has_files(&self, schema: &Schema<'_>) -> bool {
        has_own_file(schema) || schema.references().any(|used| self.file_holders.contains(used))
    }
}

/// The references to the types in which a file can occur, at any depth.
pub(super) fn file_holders<'s>(model: &Model<'s>) -> HashSet<&'s str> {
    let types = model.targets.iter();
    with_users(types.map(|(&name, it)| (name, has_own_file(it), it.references().collect())))
}

fn has_own_file(schema: &Schema<'_>) -> bool {
    schema.descendants().any(|inner| inner.native_type == Some("file"))
}
