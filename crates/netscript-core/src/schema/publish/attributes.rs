//! States what serde's attributes do and schemars does not say.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::OPTION_DEPTH;
use super::forms::{Definitions, Keywords, has_type, property_names};
use super::newtypes::add;
use crate::schema::model::{entries, items};

const GROUP: &str = "x-netscript-group:";
const OTHER: &str = "x-netscript-other";
const TAG: &str = "x-netscript-tag";

/// Removes the notes that say nothing of the direction in hand.
pub(super) fn drop_notes(schema: &mut Keywords) {
    schema.retain(|keyword, _| !keyword.starts_with(GROUP) && ![OTHER, TAG].contains(&&**keyword));
}

/// `#[serde(tag)]` on a struct writes one more field.
pub(super) fn struct_tag(schema: &mut Keywords) {
    let Some(note) = schema.get(TAG).cloned() else { return };
    let Some(key) = note[0].as_str() else { return };
    if let Value::Object(fields) = schema.entry("properties").or_insert(json!({})) {
        fields.shift_insert(0, key.into(), json!({ "type": "string", "const": note[1] }));
    }
    if let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
        required.insert(0, key.into());
    }
}

/// One field of a flattened `Option` of a struct calls for those that the struct requires.
pub(super) fn optional_structs(schema: &mut Keywords, known: &Definitions) {
    let mut needs = Keywords::new();
    let mut readers = HashMap::new();
    for (id, group) in groups(schema) {
        for name in property_names(group, known) {
            // Of two that are side by side, serde gives a name that they share to the first.
            let (first_id, first) = *readers.entry(name.clone()).or_insert((id, group));
            if first_id != id && !first.contains_key(id) && !group.contains_key(first_id) {
                continue;
            }
            let required = group.get("required").into_iter().flat_map(items);
            for other in required.filter(|other| **other != name) {
                if let Value::Array(all) = needs.entry(&name).or_insert(json!([]))
                    && !all.contains(other)
                {
                    all.push(other.clone());
                }
            }
        }
    }
    let depth = option_depth(schema);
    schema.extend((depth > 0).then(|| (OPTION_DEPTH.into(), depth.into())));
    if !needs.is_empty()
        && let Value::Object(stated) = schema.entry("dependentRequired").or_insert(json!({}))
    {
        stated.extend(needs);
    }
}

/// The content of each flattened `Option`, by the name of its note.
fn groups(schema: &Keywords) -> impl Iterator<Item = (&String, &Keywords)> {
    let notes = schema.iter().filter(|(keyword, _)| keyword.starts_with(GROUP));
    notes.filter_map(|(id, group)| Some((id, group.as_object()?)))
}

fn option_depth(schema: &Keywords) -> u64 {
    let structs = groups(schema).filter(|(_, group)| group.contains_key("properties"));
    structs.map(|(_, group)| 1 + option_depth(group)).max().unwrap_or(0)
}

/// Schemars lets any object pass for the `None` of a flattened `Option` of an enum, and serde
/// turns a broken variant into `None`. Only an object without the enum's keys is one.
pub(super) fn optional_enums(schema: &mut Keywords, known: &Definitions) {
    if !has_type(schema, "object") {
        return;
    }
    let mut unions = vec!["/anyOf".to_owned()];
    let parts = schema.get("allOf").map_or(0, |parts| items(parts).len());
    unions.extend((0..parts).map(|at| format!("/allOf/{at}/anyOf")));
    let is_optional = |union: &Value| items(union).last().is_some_and(|none| *none == json!({}));
    let mut whole = Value::from(std::mem::take(schema));
    unions.retain(|pointer| whole.pointer(pointer).is_some_and(is_optional));
    for pointer in unions {
        let Some(mut branches) = whole.pointer_mut(&pointer).map(Value::take) else { continue };
        let names = |schema: &Value| schema.as_object().map(|it| property_names(it, known));
        let shared = names(&whole).unwrap_or_default();
        let own = items(&branches).iter().filter_map(names).flatten();
        let absent: Keywords =
            own.filter(|name| !shared.contains(name)).map(|name| (name, false.into())).collect();
        if let Some(none) = branches.as_array_mut().and_then(|all| all.last_mut()) {
            *none = json!({ "type": "object", "properties": absent });
        }
        whole.pointer_mut(&pointer).into_iter().for_each(|place| *place = branches.take());
    }
    *schema = whole.as_object_mut().map(std::mem::take).unwrap_or_default();
}

/// A flattened untagged variant that takes any value keeps all keys, as a flattened map does.
pub(super) fn catch_all_variants(schema: &mut Keywords) {
    if !has_type(schema, "object") {
        return;
    }
    let variants = schema.get_mut("anyOf").and_then(Value::as_array_mut);
    for variant in variants.into_iter().flatten() {
        // The empty schema is the `None` of a flattened `Option`.
        let is_only_described = variant.as_object().is_some_and(|it| {
            !it.is_empty() && it.keys().all(|key| ["title", "description"].contains(&&**key))
        });
        if *variant == true || is_only_described {
            add(variant, Keywords::from_iter([("additionalProperties".into(), true.into())]));
        }
    }
}

/// The variant with `#[serde(other)]` takes every tag that is not another's.
pub(super) fn other_variant(schema: &mut Keywords) {
    let variants =
        schema.iter_mut().filter(|(keyword, _)| ["oneOf", "anyOf"].contains(&&***keyword));
    for variants in variants.filter_map(|(_, variants)| variants.as_array_mut()) {
        let Some(at) = variants.iter().position(|it| it.get(OTHER).is_some()) else { continue };
        let note = variants[at][OTHER].clone();
        let key = note["tag"].as_str();
        let mut taken = items(&note["aliases"]).to_vec();
        for (_, variant) in variants.iter().enumerate().filter(|(other, _)| *other != at) {
            let tag = key.map_or(variant, |key| &variant["properties"][key]);
            taken.extend(tag.get("const").into_iter().chain(items(&tag["enum"])).cloned());
            taken.extend(entries(&tag["properties"]).map(|(name, _)| name.into()));
        }
        let tag = match key {
            Some(key) => &mut variants[at]["properties"][key],
            None => &mut variants[at],
        };
        if let Value::Object(tag) = tag {
            tag.shift_remove("const");
            tag.insert("not".into(), json!({ "enum": taken }));
        }
    }
}
