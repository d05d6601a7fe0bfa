use std::ops::RangeInclusive;

use indexmap::IndexSet;
use serde_json::Value;

use super::{Bound, JsonType, Schema, Side};

/// Schemas that all apply to one value, with no reference or union left to follow. With none,
/// any value fits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Variant<'s>(pub(crate) Vec<&'s Schema<'s>>);

/// A property of an object.
#[derive(Clone, Copy)]
pub(crate) struct Field<'s> {
    pub(crate) name: &'s str,
    pub(crate) schema: &'s Schema<'s>,
    pub(crate) required: bool,
}

impl<'s> Variant<'s> {
    /// What each of its schemas says on one point.
    pub(crate) fn each<I: IntoIterator>(&self, say: impl Fn(&'s Schema<'s>) -> I) -> Vec<I::Item> {
        self.0.iter().copied().flat_map(say).collect()
    }

    /// Whether `type` lets it have values of this type.
    pub(crate) fn allows(&self, json_type: JsonType) -> bool {
        let mut named = self.0.iter().filter_map(|part| part.types.as_ref());
        named.all(|types| types.iter().any(|named| json_type.fits(*named)))
    }

    /// The types of its values. Where any number will do, integers are not listed apart.
    pub(crate) fn types(&self) -> Vec<JsonType> {
        let lists_one = |part: &Schema<'_>, wanted| {
            let has_type =
                |own| own == wanted || (own == JsonType::Integer && part.is_only(wanted));
            part.constants.is_none_or(|values| values.iter().map(JsonType::of).any(has_type))
        };
        let mut types = JsonType::ALL.to_vec();
        types.retain(|&it| self.allows(it) && self.0.iter().all(|part| lists_one(part, it)));
        if types.contains(&JsonType::Number) {
            types.retain(|json_type| *json_type != JsonType::Integer);
        }
        types
    }

    /// Its values, if they are listed.
    pub(crate) fn constants(&self) -> Option<Vec<&'s Value>> {
        let lists = self.each(|part| part.constants);
        let (first, others) = lists.split_first()?;
        Some(first.iter().filter(|value| others.iter().all(|list| list.contains(value))).collect())
    }

    pub(crate) fn native_type(&self) -> Option<&'s str> {
        self.0.iter().find_map(|part| part.native_type)
    }

    /// The strictest bound on one side of its values of this type.
    pub(crate) fn bound(&self, json_type: JsonType, side: Side) -> Option<&'s Bound> {
        let bounds = self.0.iter().flat_map(|part| &part.bounds);
        let bounds = bounds.filter(|bound| bound.side == side && json_type.fits(bound.on));
        bounds.max_by(|one, other| one.strictness(other))
    }

    /// The sizes that a string, an array or an object may have.
    pub(crate) fn size(&self, json_type: JsonType) -> RangeInclusive<usize> {
        let count = |side| self.bound(json_type, side)?.value.as_u64()?.try_into().ok();
        count(Side::Lower).unwrap_or(0)..=count(Side::Upper).unwrap_or(usize::MAX)
    }

    pub(crate) fn tuple_length(&self) -> usize {
        self.0.iter().map(|part| part.leading.len()).max().unwrap_or(0)
    }

    /// The schemas of the item at `position`.
    pub(crate) fn item(&self, position: usize) -> Vec<&'s Schema<'s>> {
        self.each(|part| part.leading.get(position).or(part.items.as_deref()))
    }

    /// Its properties, once for each schema that names them.
    pub(crate) fn fields(&self) -> Vec<Field<'s>> {
        let field = |(&name, schema)| Field { name, schema, required: self.requires(name) };
        self.0.iter().flat_map(|part| &part.properties).map(field).collect()
    }

    pub(crate) fn names(&self) -> IndexSet<&'s str> {
        self.0.iter().flat_map(|part| part.properties.keys().copied()).collect()
    }

    /// The schemas of the property `name`.
    pub(crate) fn property(&self, name: &str) -> Vec<&'s Schema<'s>> {
        self.each(|part| part.properties.get(name))
    }

    pub(crate) fn required(&self) -> Vec<&'s str> {
        self.each(|part| part.required.iter().copied())
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.0.iter().any(|part| part.required.contains(name))
    }

    /// Whether a key that it does not name is an error.
    pub(crate) fn is_closed(&self) -> bool {
        self.0.iter().flat_map(|part| part.other_keys()).any(Schema::is_never)
    }

    /// Whether it has keys that it does not name.
    pub(crate) fn is_map(&self) -> bool {
        self.map_values().is_some() || self.0.iter().any(|part| !part.patterns.is_empty())
    }

    /// The schemas of a map's values. A struct has none: it neither sends nor reads other keys.
    pub(crate) fn map_values(&self) -> Option<Vec<&'s Schema<'s>>> {
        Some(self.each(Schema::other_keys)).filter(|values| !values.is_empty() && !self.is_closed())
    }
}
