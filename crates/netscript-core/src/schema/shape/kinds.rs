//! The shape of a variant's values of one type.

use std::ops::{Bound, RangeInclusive};

use indexmap::IndexMap;

use super::compile::Compiler;
use super::{Field, File, Integer, Kind, Limits, List, Number, Object, OtherKeys, Spelling, Text};
use crate::schema::model::items;
use crate::schema::publish::{ALIASES, OPTION_DEPTH, UNLISTED, integer_range};
use crate::schema::{JsonType, Side, Variant};
use crate::value::Decimal;

/// The types that each get a shape. `None` stands for a value with no declared type.
pub(super) fn types_of(variant: &Variant<'_>) -> Vec<Option<JsonType>> {
    if variant.0.iter().all(|part| part.types.is_none() && part.constants.is_none()) {
        return vec![None];
    }
    let mut types = variant.types();
    if types.contains(&JsonType::Integer) && capacity(variant).is_some() {
        // Its digits are the integer's own business.
        types.retain(|json_type| *json_type != JsonType::String);
    }
    if is_decimal(variant) {
        types.retain(|json_type| *json_type != JsonType::Number);
    }
    // Of a type that takes both, the text in a query is a string: as a number it could be rounded.
    types.sort_by_key(|json_type| *json_type != JsonType::String);
    types.into_iter().map(Some).collect()
}

fn is_decimal(variant: &Variant<'_>) -> bool {
    [JsonType::String, JsonType::Number].into_iter().all(|it| variant.allows(it))
        && variant.0.iter().any(|part| part.pattern.is_some())
        && variant.constants().is_none()
}

fn limits(variant: &Variant<'_>) -> Limits {
    let bounds = [Side::Lower, Side::Upper].map(|side| variant.bound(JsonType::Number, side));
    let bounds = bounds.into_iter().flatten().cloned();
    bounds.filter_map(|it| Decimal::parse(&it.value.to_string()).map(|exact| (it, exact))).collect()
}

impl<'s> Compiler<'s> {
    pub(super) fn kind(
        &mut self,
        variant: &Variant<'s>,
        json_type: Option<JsonType>,
    ) -> Result<Kind, String> {
        let Some(json_type) = json_type else { return Ok(Kind::Any) };
        Ok(match (json_type, variant.native_type()) {
            (JsonType::Null, _) => Kind::Null,
            (JsonType::Boolean, _) => Kind::Bool,
            (JsonType::Integer, _) => Kind::Integer(integer(variant)),
            (JsonType::Number, _) => Kind::Number(number(variant)),
            (JsonType::String, Some("date")) => Kind::Date,
            (JsonType::String, Some("bigint")) => Kind::BigInt(limits(variant)),
            (JsonType::String, Some("file")) => Kind::File(file(variant)),
            (JsonType::String, _) if is_decimal(variant) => Kind::Decimal(limits(variant)),
            (JsonType::String, _) => Kind::Text(text(variant)),
            (JsonType::Array, _) => Kind::List(self.list(variant)?),
            (JsonType::Object, _) => Kind::Object(self.object(variant)?),
        })
    }

    fn list(&mut self, variant: &Variant<'s>) -> Result<List, String> {
        let leading = (0..variant.tuple_length()).map(|at| self.all_of(variant.item(at)));
        Ok(List {
            leading: leading.collect::<Result<_, _>>()?,
            rest: self.all_of(variant.item(variant.tuple_length()))?,
            is_set: variant.0.iter().any(|part| part.is_set),
            length: variant.size(JsonType::Array),
        })
    }

    fn object(&mut self, variant: &Variant<'s>) -> Result<Object, String> {
        let mut fields = IndexMap::default();
        let mut names = variant.names();
        names.extend(variant.required());
        let depths = variant.0.iter().filter_map(|part| part.json.get(OPTION_DEPTH)?.as_u64());
        let option_depth = depths.max().unwrap_or(0);
        let (mut aliases, mut may_flatten_option) = (Vec::new(), option_depth > 0);
        for name in names {
            let schemas = variant.property(name);
            let others = schemas.iter().flat_map(|schema| items(&schema.json[ALIASES]));
            aliases.extend(others.filter_map(|it| Some((it.as_str()?.to_owned(), fields.len()))));
            let may_be_null = |it: &Variant<'_>| it.allows(JsonType::Null);
            may_flatten_option |= !variant.requires(name)
                && schemas.iter().all(|schema| schema.default.is_none())
                && !self.schemas.model.expand(&schemas).variants.iter().any(may_be_null);
            let (shape, required) = (self.all_of(schemas)?, variant.requires(name));
            fields.insert(name.to_owned(), Field { shape, required, spelling: Spelling::of(name) });
        }
        let mut by_pattern = IndexMap::<_, Vec<_>>::new();
        for (pattern, schema) in variant.each(|part| &part.patterns) {
            by_pattern.entry(*pattern).or_default().push(schema);
        }
        let has_integer_keys = by_pattern.keys().any(|it| [r"^\d+$", r"^-?\d+$"].contains(it));
        let mut patterns = Vec::new();
        for (pattern, schemas) in by_pattern {
            patterns.push((self.key_pattern(pattern)?, self.all_of(schemas)?));
        }
        let other_keys = match variant.map_values() {
            None if variant.is_closed() => OtherKeys::Refused,
            None if !fields.is_empty() => OtherKeys::Ignored,
            values => OtherKeys::Kept(self.all_of(values.unwrap_or_default())?),
        };
        let keys = Some(variant.each(|part| part.keys.as_deref())).filter(|it| !it.is_empty());
        let keys = keys.map(|keys| self.all_of(keys)).transpose()?;
        let required_count = fields.values().filter(|field| field.required).count();
        Ok(Object {
            fields,
            aliases,
            required_count,
            patterns,
            other_keys,
            keys,
            has_integer_keys,
            may_flatten_option,
            option_depth,
            has_unlisted_fields: variant.0.iter().any(|part| part.json.get(UNLISTED).is_some()),
        })
    }
}

fn capacity(variant: &Variant<'_>) -> Option<RangeInclusive<i128>> {
    variant.0.iter().find_map(|part| integer_range(part.format?))
}

fn integer(variant: &Variant<'_>) -> Integer {
    let last = |side| variant.bound(JsonType::Integer, side)?.last_integer();
    let capacity = capacity(variant).unwrap_or(i128::MIN..=i128::MAX);
    let min = last(Side::Lower).unwrap_or(i128::MIN).max(*capacity.start());
    let max = last(Side::Upper).unwrap_or(i128::MAX).min(*capacity.end());
    let has_128_bits = variant.0.iter().any(|it| matches!(it.format, Some("int128" | "uint128")));
    let is_wide = *capacity.end() > u32::MAX.into();
    Integer { allowed: min..=max, is_wide, has_128_bits, capacity }
}

fn number(variant: &Variant<'_>) -> Number {
    let end = |side| {
        let bound = variant.bound(JsonType::Number, side)?;
        bound.value.as_f64().map(if bound.is_exclusive { Bound::Excluded } else { Bound::Included })
    };
    let allowed = [Side::Lower, Side::Upper].map(|side| end(side).unwrap_or(Bound::Unbounded));
    let is_float = variant.0.iter().any(|part| matches!(part.format, Some("float" | "double")));
    Number { allowed: allowed.into(), is_float }
}

fn text(variant: &Variant<'_>) -> Text {
    let choices = variant.constants().map(|values| {
        values.into_iter().filter_map(|value| value.as_str().map(str::to_owned)).collect()
    });
    let is_timestamp = variant.0.iter().any(|part| part.format == Some("date-time"));
    Text { length: variant.size(JsonType::String), choices, is_timestamp }
}

fn file(variant: &Variant<'_>) -> File {
    let ranges = variant.each(|part| part.media_type.filter(|it| *it != "*/*").map(str::to_owned));
    File { size: variant.size(JsonType::String), media_types: ranges }
}
