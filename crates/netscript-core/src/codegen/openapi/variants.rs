//! Gives each variant of an enum a schema of its own.
//!
//! Generators name a class after it, can refer to it from within itself, and pick it by its tag.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::reference;
use crate::codegen::walk;
use crate::schema::model::{entries, items};
use crate::schema::{free_name, pascal_case};

pub(super) fn name_all(named: &mut Map<String, Value>) {
    let mut taken: HashSet<_> = named.keys().map(|name| name.to_lowercase()).collect();
    let mut added = Vec::new();
    for (owner, schema) in named.iter_mut() {
        let union = if schema.get("oneOf").is_some() { "oneOf" } else { "anyOf" };
        let Some(branches) = schema.get_mut(union) else { continue };
        let tag = common_tag(items(branches));
        let mut mapping = Map::new();
        for branch in walk::children(branches).filter(|it| own_fields(it).is_object()) {
            let value = tag.as_ref().and_then(|tag| tag_value(branch, tag));
            let only_key = || match items(&branch["required"]) {
                [key] if branch["additionalProperties"] == false => key.as_str(),
                _ => None,
            };
            let wanted = format!("{owner} {}", value.or_else(only_key).unwrap_or("variant"));
            let name = free_name(&pascal_case(&wanted), |name| taken.insert(name.to_lowercase()));
            mapping.extend(value.map(|value| (value.into(), reference(&name)["$ref"].take())));
            added.push((name.clone(), std::mem::replace(branch, reference(&name))));
        }
        if let Some(tag) = tag {
            schema["discriminator"] = json!({ "propertyName": tag, "mapping": mapping });
        }
    }
    named.extend(added);
    named.sort_keys();
}

/// The properties that are written in a variant, and not in a struct that it extends.
fn own_fields(variant: &Value) -> &Value {
    &items(&variant["allOf"]).last().unwrap_or(variant)["properties"]
}

fn tag_value<'v>(variant: &'v Value, tag: &str) -> Option<&'v str> {
    own_fields(variant)[tag]["const"].as_str()
}

/// The field in which each variant has a constant of its own.
fn common_tag(variants: &[Value]) -> Option<String> {
    let tells_apart = |name: &&str| {
        let values: HashSet<_> = variants.iter().filter_map(|it| tag_value(it, name)).collect();
        values.len() == variants.len()
    };
    entries(own_fields(variants.first()?)).map(|(name, _)| name).find(tells_apart).map(Into::into)
}
