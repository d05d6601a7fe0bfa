//! The typed form of a JSON Schema, which validation, the generators and `diff` all work on.
//!
//! Reading never fails: a keyword with a value of the wrong type counts as absent.

mod bound;
mod expand;
mod json_type;
mod variant;

use std::hash::{Hash, Hasher};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

pub(crate) use bound::{Bound, Side};
pub(crate) use expand::Model;
pub(crate) use json_type::JsonType;
pub(crate) use variant::{Field, Variant};

/// The keywords that lead to other schemas or only describe, and so limit nothing themselves.
const NEUTRAL: &str = "$ref allOf anyOf oneOf $comment default deprecated description examples \
    readOnly title writeOnly";

/// One schema, with those written inside it. It is equal only to itself.
pub(crate) struct Schema<'j> {
    /// What it was read from, to be copied into a document or given to a validator.
    pub(crate) json: &'j Value,
    /// Whether it limits a value by more than its reference and its combinators.
    pub(crate) constrains: bool,
    pub(crate) reference: Option<&'j Value>,
    pub(crate) all_of: Vec<Self>,
    pub(crate) one_of: Option<Vec<Self>>,
    pub(crate) any_of: Option<Vec<Self>>,
    pub(crate) types: Option<Vec<JsonType>>,
    /// The values of `const` or `enum`. The schema `false` has an empty list.
    pub(crate) constants: Option<&'j [Value]>,
    pub(crate) bounds: Vec<Bound>,
    pub(crate) format: Option<&'j str>,
    pub(crate) pattern: Option<&'j str>,
    /// The JavaScript type that it stands for, such as `date`, `bigint` or `file`.
    pub(crate) native_type: Option<&'j str>,
    pub(crate) media_type: Option<&'j str>,
    /// The leading items of a tuple.
    pub(crate) leading: Vec<Self>,
    pub(crate) items: Option<Box<Self>>,
    pub(crate) is_set: bool,
    pub(crate) properties: IndexMap<&'j str, Self>,
    pub(crate) required: IndexSet<&'j str>,
    /// For the keys that match a pattern, which is how integer keys are stated.
    pub(crate) patterns: IndexMap<&'j str, Self>,
    pub(crate) additional: Option<Box<Self>>,
    pub(crate) unevaluated: Option<Box<Self>>,
    pub(crate) keys: Option<Box<Self>>,
    pub(crate) title: Option<&'j str>,
    pub(crate) description: Option<&'j str>,
    pub(crate) default: Option<&'j Value>,
    pub(crate) is_deprecated: bool,
}

impl<'j> Schema<'j> {
    pub(crate) fn read(json: &'j Value) -> Self {
        let one = |keyword| json.get(keyword).map(|inner| Box::new(Self::read(inner)));
        let list = |keyword| Some(items(json.get(keyword)?).iter().map(Self::read).collect());
        let map = |keyword| entries(&json[keyword]).map(|(k, v)| (k, Self::read(v))).collect();
        let is_neutral = |keyword| NEUTRAL.split(' ').any(|neutral| neutral == keyword);
        let types = json.get("type").map(|names| {
            let names = std::iter::once(names).chain(items(names));
            names
                .filter_map(|name| JsonType::ALL.into_iter().find(|it| name == it.name()))
                .collect()
        });
        let listed = json.get("const").map(std::slice::from_ref).or(json.get("enum").map(items));
        Self {
            json,
            constrains: json == false || entries(json).any(|(keyword, _)| !is_neutral(keyword)),
            reference: json.get("$ref"),
            all_of: list("allOf").unwrap_or_default(),
            one_of: list("oneOf"),
            any_of: list("anyOf"),
            types,
            constants: if json == false { Some(&[]) } else { listed },
            bounds: Bound::all_in(json),
            format: json["format"].as_str(),
            pattern: json["pattern"].as_str(),
            native_type: json["x-native-type"].as_str(),
            media_type: json["contentMediaType"].as_str(),
            leading: list("prefixItems").unwrap_or_default(),
            items: one("items"),
            is_set: json["uniqueItems"] == true,
            properties: map("properties"),
            required: items(&json["required"]).iter().filter_map(Value::as_str).collect(),
            patterns: map("patternProperties"),
            additional: one("additionalProperties"),
            unevaluated: one("unevaluatedProperties"),
            keys: one("propertyNames"),
            title: json["title"].as_str(),
            description: json["description"].as_str(),
            default: json.get("default"),
            is_deprecated: json["deprecated"] == true,
        }
    }

    /// Whether it is `false`, which no value fits.
    pub(crate) fn is_never(&self) -> bool {
        self.json == false
    }

    /// Whether it names this type and no other.
    pub(crate) fn is_only(&self, json_type: JsonType) -> bool {
        self.types.as_deref() == Some(&[json_type])
    }

    pub(crate) fn unions(&self) -> impl Iterator<Item = &Vec<Self>> {
        self.one_of.iter().chain(&self.any_of)
    }

    /// The schemas of its combinators, which are about the same value as it is.
    pub(crate) fn combined(&self) -> impl Iterator<Item = &Self> {
        self.all_of.iter().chain(self.unions().flatten())
    }

    /// The schemas for the keys that it neither names nor has a pattern for.
    pub(crate) fn other_keys(&self) -> impl Iterator<Item = &Self> {
        self.additional.as_deref().into_iter().chain(self.unevaluated.as_deref())
    }

    /// Itself and the schemas written inside it, at any depth.
    pub(super) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let schema = stack.pop()?;
            stack.extend(schema.combined().chain(schema.other_keys()).chain(&schema.leading));
            stack.extend(schema.properties.values().chain(schema.patterns.values()));
            stack.extend(schema.items.as_deref().into_iter().chain(schema.keys.as_deref()));
            Some(schema)
        })
    }

    /// The references that are written in it, at any depth.
    pub(crate) fn references(&self) -> impl Iterator<Item = &'j str> {
        self.descendants().filter_map(|schema| schema.reference?.as_str())
    }
}

impl PartialEq for Schema<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Schema<'_> {}

impl Hash for Schema<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// The items of a JSON array; none for anything else.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of a JSON object; none for anything else.
pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
