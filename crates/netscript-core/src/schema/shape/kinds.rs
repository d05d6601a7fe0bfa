//! The shape of a value whose schemas have no open union left.

use std::ops::{Bound, RangeInclusive};

use indexmap::IndexMap;
use serde_json::Value;

use super::compile::Compiler;
use super::{
    Field, File, Integer, Kind, List, Number, Object, OtherKeys, Shape, Spelling, Text, Union,
};
use crate::schema::inspect::{integer_range, items, native_type, types};

const JSON_TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

/// The schemas that all apply to one value.
type Facets<'a, 's> = &'a [&'s Value];

impl<'s> Compiler<'s> {
    pub(super) fn plain(&mut self, facets: Facets<'_, 's>) -> Result<Shape, String> {
        let is_typed = ["type", "enum", "const"].iter().any(|k| stated(facets, k).next().is_some());
        if !is_typed && !facets.contains(&&Value::Bool(false)) {
            return Ok(Shape { kind: Kind::Any, rules: self.whole_rules(facets)? });
        }
        let mut json_types = JSON_TYPES.to_vec();
        json_types.retain(|json_type| facets.iter().all(|facet| allows(facet, json_type)));
        if json_types.contains(&"number") {
            json_types.retain(|json_type| *json_type != "integer");
        } else if json_types.contains(&"integer") && capacity(facets).is_some() {
            // Its digits are the integer's own business.
            json_types.retain(|json_type| *json_type != "string");
        }
        if let [only] = json_types[..] {
            return self.typed(facets, only);
        }
        let variants = json_types.into_iter().map(|json_type| {
            let shape = self.typed(facets, json_type)?;
            Ok::<_, String>(self.add(shape))
        });
        let variants = variants.collect::<Result<_, _>>()?;
        Ok(Kind::Union(Union { variants, is_exclusive: false }).into())
    }

    fn typed(&mut self, facets: Facets<'_, 's>, json_type: &str) -> Result<Shape, String> {
        let kind = match (json_type, facets.iter().find_map(|facet| native_type(facet))) {
            ("null", _) => Kind::Null,
            ("boolean", _) => Kind::Bool,
            ("integer", _) => Kind::Integer(integer(facets)),
            ("number", _) => Kind::Number(Number { allowed: bounds(facets) }),
            ("string", Some("date")) => Kind::Date,
            ("string", Some("bigint")) => Kind::BigInt,
            ("string", Some("file")) => Kind::File(file(facets)),
            ("string", _) => Kind::Text(text(facets)),
            ("array", _) => Kind::List(self.list(facets)?),
            _ => Kind::Object(self.object(facets)?),
        };
        Ok(Shape { rules: self.rules_beyond(&kind, facets)?, kind })
    }

    fn list(&mut self, facets: Facets<'_, 's>) -> Result<List, String> {
        let count = stated(facets, "prefixItems").map(|leading| items(leading).len()).max();
        let leading = (0..count.unwrap_or(0)).map(|index| {
            let item = |facet: &&'s Value| facet["prefixItems"].get(index).or(facet.get("items"));
            self.all_of(facets.iter().filter_map(item))
        });
        Ok(List {
            leading: leading.collect::<Result<_, _>>()?,
            rest: self.all_of(stated(facets, "items"))?,
            is_set: stated(facets, "uniqueItems").any(|is_set| is_set == true),
            length: length(facets, "minItems", "maxItems"),
        })
    }

    fn object(&mut self, facets: Facets<'_, 's>) -> Result<Object, String> {
        let required = stated(facets, "required").flat_map(items).filter_map(Value::as_str);
        let required: Vec<_> = required.collect();
        let named = stated(facets, "properties").filter_map(Value::as_object).flatten();
        let mut fields = IndexMap::default();
        for name in named.map(|(name, _)| name.as_str()).chain(required.iter().copied()) {
            let shape =
                self.all_of(stated(facets, "properties").filter_map(|all| all.get(name)))?;
            let field =
                Field { shape, required: required.contains(&name), spelling: Spelling::of(name) };
            fields.insert(name.to_owned(), field);
        }

        let patterns = stated(facets, "patternProperties").filter_map(Value::as_object).flatten();
        let patterns = patterns.map(|(pattern, schema)| {
            Ok::<_, String>((self.key_pattern(pattern)?, self.all_of([schema])?))
        });
        let patterns = patterns.collect::<Result<Vec<_>, _>>()?;

        let others = stated(facets, "additionalProperties");
        let others: Vec<_> = others.chain(stated(facets, "unevaluatedProperties")).collect();
        let other_keys = if others.contains(&&Value::Bool(false)) {
            OtherKeys::Refused
        } else if others.is_empty() && !fields.is_empty() {
            OtherKeys::Ignored
        } else {
            OtherKeys::Kept(self.all_of(others)?)
        };
        let required_count = fields.values().filter(|field| field.required).count();
        Ok(Object { fields, required_count, patterns, other_keys })
    }
}

fn stated<'s>(facets: Facets<'_, 's>, keyword: &str) -> impl Iterator<Item = &'s Value> {
    facets.iter().filter_map(move |facet| facet.get(keyword))
}

/// The values of `enum` or `const`.
fn listed(facet: &Value) -> Option<&[Value]> {
    facet.get("const").map(std::slice::from_ref).or(facet.get("enum").map(items))
}

fn allows(facet: &Value, json_type: &str) -> bool {
    let is_named = |names: Vec<&str>| {
        names.contains(&json_type) || (json_type == "integer" && names.contains(&"number"))
    };
    let has_type = |value: &Value| match value {
        Value::Null => json_type == "null",
        Value::Bool(_) => json_type == "boolean",
        Value::Number(number) if number.is_f64() => json_type == "number",
        Value::Number(_) => json_type == "integer" || facet["type"] == json_type,
        Value::String(_) => json_type == "string",
        Value::Array(_) => json_type == "array",
        Value::Object(_) => json_type == "object",
    };
    facet != false
        && types(facet).is_none_or(is_named)
        && listed(facet).is_none_or(|values| values.iter().any(has_type))
}

fn length(facets: Facets<'_, '_>, min: &str, max: &str) -> RangeInclusive<usize> {
    let counts = |keyword| stated(facets, keyword).filter_map(|n| n.as_u64()?.try_into().ok());
    counts(min).max().unwrap_or(0)..=counts(max).min().unwrap_or(usize::MAX)
}

fn capacity(facets: Facets<'_, '_>) -> Option<RangeInclusive<i128>> {
    stated(facets, "format").find_map(|format| integer_range(format.as_str()?))
}

fn integer(facets: Facets<'_, '_>) -> Integer {
    let whole = |keyword, round: fn(f64) -> f64| {
        stated(facets, keyword).filter_map(Value::as_number).filter_map(move |bound| {
            bound.as_i128().or_else(|| bound.as_f64().map(|bound| round(bound) as i128))
        })
    };
    let capacity = capacity(facets).unwrap_or(i128::MIN..=i128::MAX);
    let above = whole("exclusiveMinimum", f64::floor).map(|bound| bound.saturating_add(1));
    let below = whole("exclusiveMaximum", f64::ceil).map(|bound| bound.saturating_sub(1));
    let min = whole("minimum", f64::ceil).chain(above).fold(*capacity.start(), i128::max);
    let max = whole("maximum", f64::floor).chain(below).fold(*capacity.end(), i128::min);
    Integer { allowed: min..=max, is_wide: *capacity.end() > u32::MAX.into(), capacity }
}

fn bounds(facets: Facets<'_, '_>) -> (Bound<f64>, Bound<f64>) {
    let tightest = |inclusive, exclusive, tighter: fn(f64, f64) -> f64| {
        let of = |keyword| stated(facets, keyword).filter_map(Value::as_f64).reduce(tighter);
        match (of(inclusive), of(exclusive)) {
            (Some(at), Some(past)) if tighter(at, past) != past => Bound::Included(at),
            (_, Some(past)) => Bound::Excluded(past),
            (Some(at), None) => Bound::Included(at),
            (None, None) => Bound::Unbounded,
        }
    };
    (
        tightest("minimum", "exclusiveMinimum", f64::max),
        tightest("maximum", "exclusiveMaximum", f64::min),
    )
}

fn text(facets: Facets<'_, '_>) -> Text {
    let lists = || facets.iter().filter_map(|facet| listed(facet));
    let choices = lists().next().map(|first| {
        let common = first.iter().filter(|value| lists().all(|list| list.contains(value)));
        common.filter_map(|value| value.as_str().map(str::to_owned)).collect()
    });
    Text {
        length: length(facets, "minLength", "maxLength"),
        choices,
        is_timestamp: stated(facets, "format").any(|format| format == "date-time"),
    }
}

fn file(facets: Facets<'_, '_>) -> File {
    let media_types = stated(facets, "contentMediaType").filter_map(Value::as_str);
    File {
        size: length(facets, "minLength", "maxLength"),
        media_types: media_types.filter(|range| *range != "*/*").map(str::to_owned).collect(),
    }
}
