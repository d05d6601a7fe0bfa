//! Questions about published schemas.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::names::{referenced, with_users};
use super::publish::walk;
use super::{REF_PREFIX, Schemas};

/// A property of an object.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) name: &'a str,
    pub(crate) schema: &'a Value,
    pub(crate) required: bool,
}

impl Schemas<'_> {
    /// The named type that a schema refers to, if it does.
    pub(crate) fn target(&self, schema: &Map<String, Value>) -> Option<&Value> {
        self.definitions.get(schema.get("$ref")?.as_str()?.strip_prefix(REF_PREFIX)?)
    }

    /// The forms that a value can take, with references followed and unions opened. Each form is
    /// the list of schemas that all apply to it. A bare `null` is left out.
    pub(crate) fn variants<'a>(&'a self, schema: &'a Value) -> Vec<Vec<&'a Value>> {
        let mut variants = self.variants_below(schema, &mut Vec::new());
        variants.retain(|parts| !parts.iter().any(|part| part["type"] == "null"));
        variants
    }

    fn variants_below<'a>(
        &'a self,
        schema: &'a Value,
        parents: &mut Vec<&'a Value>,
    ) -> Vec<Vec<&'a Value>> {
        if parents.iter().any(|parent| std::ptr::eq(*parent, schema)) {
            return Vec::new();
        }
        parents.push(schema);
        let target = schema.as_object().and_then(|schema| self.target(schema));
        let all = target.into_iter().chain(items(&schema["allOf"])).map(std::slice::from_ref);
        let unions = ["oneOf", "anyOf"].map(|keyword| items(&schema[keyword]));
        let mut variants = vec![vec![schema]];
        for choices in all.chain(unions).filter(|choices| !choices.is_empty()) {
            let forms: Vec<_> =
                choices.iter().flat_map(|choice| self.variants_below(choice, parents)).collect();
            let combine = |known: &Vec<&'a Value>| {
                forms.iter().map(|form| [&known[..], form].concat()).collect::<Vec<_>>()
            };
            variants = variants.iter().flat_map(combine).collect();
        }
        parents.pop();
        variants
    }

    /// The properties of every variant. One is required if all variants require it.
    pub(crate) fn fields<'a>(&'a self, schema: &'a Value) -> Vec<Field<'a>> {
        let variants: Vec<_> = self.variants(schema).iter().map(|v| Field::all_of(v)).collect();
        let mut fields: Vec<Field<'_>> = Vec::new();
        for field in variants.iter().flatten() {
            if fields.iter().all(|known| known.name != field.name) {
                let requires = |variant: &Vec<Field<'_>>| {
                    variant.iter().any(|other| other.name == field.name && other.required)
                };
                fields.push(Field { required: variants.iter().all(requires), ..*field });
            }
        }
        fields
    }

    pub(crate) fn field<'a>(&'a self, schema: &'a Value, name: &str) -> Option<Field<'a>> {
        self.fields(schema).into_iter().find(|field| field.name == name)
    }

    /// Whether some variant has this JSON type, or any type at all.
    pub(crate) fn may_be(&self, schema: &Value, json_type: &str) -> bool {
        let allows = |part: &&Value| types(part).is_none_or(|types| types.contains(&json_type));
        self.variants(schema).iter().any(|parts| parts.iter().all(allows))
    }

    /// Whether some variant takes keys that it does not name.
    pub(crate) fn is_open(&self, schema: &Value) -> bool {
        let takes_more = |part: &&Value| {
            let rules = ["additionalProperties", "unevaluatedProperties", "patternProperties"];
            rules.iter().any(|rule| part.get(rule).is_some_and(|rule| rule != false))
        };
        let is_untyped = |part: &&Value| types(part).is_none();
        let variants = self.variants(schema);
        variants.iter().any(|parts| parts.iter().any(takes_more) || parts.iter().all(is_untyped))
    }

    /// The media type of a value that is one file.
    pub(crate) fn lone_file<'a>(&'a self, schema: &'a Value) -> Option<&'a str> {
        let [parts] = &self.variants(schema)[..] else { return None };
        parts.iter().find(|part| native_type(part) == Some("file"))?;
        parts.iter().find_map(|part| part["contentMediaType"].as_str())
    }

    /// Whether a file can occur in a value, at any depth.
    pub(crate) fn has_files(&self, schema: &Value) -> bool {
        let (is_holder, used) = files_and_types(schema);
        is_holder || used.iter().any(|name| self.file_holders.contains(name))
    }
}

/// The named types in which a file can occur, at any depth.
pub(super) fn file_holders(definitions: &Map<String, Value>) -> HashSet<String> {
    let (mut holders, mut users) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (name, schema) in definitions {
        let (is_holder, used) = files_and_types(schema);
        holders.extend(is_holder.then_some(name.as_str()));
        used.into_iter().for_each(|used| users.entry(used).or_default().push(name.as_str()));
    }
    with_users(holders, &users).into_iter().map(str::to_owned).collect()
}

/// Whether a schema has a file of its own, and the named types that it refers to.
fn files_and_types(schema: &Value) -> (bool, Vec<String>) {
    let (mut has_file, mut used) = (false, Vec::new());
    walk(&mut schema.clone(), |schema| {
        has_file |= schema.get("x-native-type").is_some_and(|name| name == "file");
        used.extend(referenced(schema).map(Cow::into_owned));
    });
    (has_file, used)
}

impl<'a> Field<'a> {
    /// The properties of one variant.
    pub(crate) fn all_of(parts: &[&'a Value]) -> Vec<Self> {
        let objects = || parts.iter().filter_map(|part| part.as_object());
        let properties = parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
        let field = |(name, schema): (&'a String, &'a Value)| Self {
            name,
            schema,
            required: objects().any(|part| is_required(part, name)),
        };
        properties.map(field).collect()
    }
}

/// The JavaScript type that a schema stands for: `date`, `bigint` or `file`.
pub(crate) fn native_type(schema: &Value) -> Option<&str> {
    schema["x-native-type"].as_str()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The JSON types that a schema names.
pub(crate) fn types(schema: &Value) -> Option<Vec<&str>> {
    match schema.get("type")? {
        Value::Array(names) => Some(names.iter().filter_map(Value::as_str).collect()),
        name => Some(name.as_str().into_iter().collect()),
    }
}

pub(super) fn is_required(object: &Map<String, Value>, name: &str) -> bool {
    object.get("required").is_some_and(|names| items(names).iter().any(|known| known == name))
}

/// The values of the Rust integer type that schemars writes as this `format`.
pub(super) fn integer_range(format: &str) -> Option<RangeInclusive<i128>> {
    let (is_signed, bits) = match format.strip_prefix("uint") {
        Some(bits) => (false, bits),
        None => (true, format.strip_prefix("int")?),
    };
    let bits = if bits.is_empty() { usize::BITS } else { bits.parse().ok()? };
    let spare = 128_u32.checked_sub(bits).filter(|spare| *spare < 128)?;
    Some(match is_signed {
        true => i128::MIN >> spare..=i128::MAX >> spare,
        false => 0..=i128::try_from(u128::MAX >> spare).unwrap_or(i128::MAX),
    })
}
