//! Rewrites schemas into equivalent forms that client generators understand.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::content::MULTIPART;
use crate::codegen::{extension, walk};
use crate::schema::REF_PREFIX;
use crate::schema::model::{entries, items};

type Keywords = Map<String, Value>;

const UNIONS: [&str; 2] = ["oneOf", "anyOf"];
const OF_A_STRUCT: [&str; 3] = ["type", "properties", "required"];

pub(super) fn rewrite(document: &mut Value) {
    drop_null_from_forms(document);
    let mut titles = HashMap::<Value, usize>::new();
    walk::document(document, &mut |schema| {
        *titles.entry(schema["title"].clone()).or_default() += 1;
    });
    walk::document(document, &mut |schema| match schema {
        Value::Bool(true) => *schema = json!({}),
        Value::Bool(false) => *schema = json!({ "not": {} }),
        Value::Object(keywords) => {
            if keywords.get("title").is_some_and(|title| titles.get(title) > Some(&1)) {
                demote_title(keywords);
            }
            // With the type, openapi-generator compares the value with the text `true` or `false`.
            if keywords.get("const").is_some_and(Value::is_boolean) {
                keywords.shift_remove("type");
            }
            for union in UNIONS {
                gather_constants(keywords, union);
            }
            share_fields_with_variants(keywords);
            extend_reference(keywords);
        }
        _ => {}
    });
}

/// A title names a class, so one that repeats loses a class.
fn demote_title(schema: &mut Keywords) {
    let parts = ["title", "description"].map(|keyword| schema.shift_remove(keyword));
    let parts: Vec<_> = parts.iter().flatten().filter_map(Value::as_str).collect();
    schema.insert("description".into(), parts.join("\n\n").into());
}

/// Makes one `enum` of the variants that are strings, with their descriptions beside it.
fn gather_constants(schema: &mut Keywords, union: &str) {
    let Some(Value::Array(branches)) = schema.get_mut(union) else { return };
    let is_listed = |branch: &Value| {
        let known = ["type", "const", "enum", "title", "description", "deprecated"];
        branch["type"] == "string"
            && (branch["const"].is_string() || branch["enum"].is_array())
            && entries(branch).all(|(keyword, _)| known.contains(&keyword))
    };
    let Some(first) = branches.iter().position(is_listed) else { return };
    let (mut values, mut descriptions) = (Vec::new(), Vec::new());
    for branch in branches.extract_if(.., |branch| is_listed(branch)) {
        let text = ["title", "description"].iter().filter_map(|keyword| branch[keyword].as_str());
        let text = Vec::from_iter(text).join("\n\n");
        for value in branch.get("const").into_iter().chain(items(&branch["enum"])) {
            if !values.contains(value) {
                values.push(value.clone());
                descriptions.push(text.clone());
            }
        }
    }
    let mut gathered = json!({ "type": "string", "enum": values });
    if descriptions.iter().any(|text| !text.is_empty()) {
        gathered["x-enum-descriptions"] = descriptions.into();
    }
    branches.insert(first, gathered);
    open_lone_branch(schema, union);
}

fn open_lone_branch(schema: &mut Keywords, union: &str) {
    if let Some([Value::Object(only)]) = schema.get(union).map(items)
        && only.keys().all(|keyword| keyword == union || !schema.contains_key(keyword))
    {
        let only = only.clone();
        schema.shift_remove(union);
        schema.extend(only);
    }
}

/// Of a struct with a flattened enum, generators read the variants alone.
fn share_fields_with_variants(schema: &mut Keywords) {
    let has_variants = UNIONS.iter().any(|union| schema.contains_key(*union));
    if has_variants && schema.contains_key("properties") && !limits_other_keys(schema) {
        let fields = take_struct(schema);
        variants(schema).for_each(|variant| add_fields(variant, &fields));
    }
}

fn add_fields(variant: &mut Value, fields: &Value) {
    let Value::Object(own) = variant else { return };
    let clashes = |(name, _)| own.get("properties").is_some_and(|own| own.get(name).is_some());
    let is_plain = !["$ref", "allOf"].iter().any(|keyword| own.contains_key(*keyword))
        && own.get("type").is_none_or(|name| name == "object")
        && !limits_other_keys(own)
        && !entries(&fields["properties"]).any(clashes);
    if !is_plain {
        match own.get_mut("allOf") {
            Some(Value::Array(parts)) => parts.insert(0, fields.clone()),
            _ => *variant = json!({ "allOf": [fields, variant] }),
        }
    } else if variants(own).next().is_some() {
        variants(own).for_each(|inner| add_fields(inner, fields));
    } else {
        let properties = entries(&fields["properties"]).chain(entries(&variant["properties"]));
        let properties: Value = properties.map(|(name, it)| (name, it.clone())).collect();
        let required = [items(&fields["required"]), items(&variant["required"])].concat();
        variant["type"] = "object".into();
        variant["properties"] = properties;
        variant["required"] = required.into();
    }
}

/// The branches of its first union.
fn variants(schema: &mut Keywords) -> impl Iterator<Item = &mut Value> {
    let union = schema.iter_mut().find(|(keyword, _)| UNIONS.contains(&keyword.as_str()));
    union.into_iter().flat_map(|(_, branches)| walk::children(branches))
}

/// Whether its meaning depends on which properties are written in it.
fn limits_other_keys(schema: &Keywords) -> bool {
    schema.contains_key("additionalProperties")
}

fn take_struct(schema: &mut Keywords) -> Value {
    OF_A_STRUCT.into_iter().filter_map(|keyword| schema.shift_remove_entry(keyword)).collect()
}

/// Generators skip what stands beside a `$ref`, such as the tag of a variant that holds a struct.
fn extend_reference(schema: &mut Keywords) {
    if schema.contains_key("properties")
        && !schema.contains_key("allOf")
        && !limits_other_keys(schema)
        && let Some(target) = schema.shift_remove("$ref")
    {
        let own = take_struct(schema);
        schema.insert("allOf".into(), json!([{ "$ref": target }, own]));
    }
}

/// A client that is offered `null` for a part sends the text `null` or `None`.
fn drop_null_from_forms(document: &mut Value) {
    let mut names = Vec::new();
    for operation in walk::children(&mut document["paths"]).flat_map(walk::children) {
        let content = operation.pointer_mut("/requestBody/content");
        if let Some(form) = content.and_then(|it| it.get_mut(MULTIPART)?.get_mut("schema")) {
            let name = form["$ref"].as_str().and_then(|to| to.strip_prefix(REF_PREFIX));
            names.extend(name.map(str::to_owned));
            drop_null_from_parts(form);
        }
    }
    for name in names {
        drop_null_from_parts(&mut document["components"]["schemas"][name]);
    }
}

fn drop_null_from_parts(form: &mut Value) {
    for part in form.get_mut("properties").into_iter().flat_map(walk::children) {
        let Value::Object(part) = part else { continue };
        let mut drop = |keyword, null: Value| match part.get_mut(keyword) {
            Some(Value::Array(list)) if list.len() > 1 => {
                list.extract_if(.., |it| *it == null).count() > 0
            }
            _ => false,
        };
        let was_nullable = drop("type", json!("null"))
            | drop("enum", Value::Null)
            | drop("anyOf", json!({ "type": "null" }));
        if was_nullable {
            if let Some([only]) = part.get("type").map(items) {
                part["type"] = only.clone();
            }
            open_lone_branch(part, "anyOf");
            part.insert(extension::NULLABLE.into(), true.into());
        }
    }
}
