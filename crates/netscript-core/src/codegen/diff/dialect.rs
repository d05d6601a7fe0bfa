//! Brings what different writers mean alike into one spelling.

use serde_json::{Map, Value, json};

use crate::codegen::{extension, walk};
use crate::schema::model::items;

/// What wrote a document, and so what its silence means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Writer {
    /// Such as oRPC's generator.
    Other,
    FirstRelease,
    Current,
}

impl Writer {
    pub(super) fn of(document: &Value) -> Self {
        if document.get(extension::REVISION).is_some() {
            Self::Current
        } else if document["components"]["schemas"].get(extension::ANY_ERROR).is_some() {
            Self::FirstRelease
        } else {
            Self::Other
        }
    }
}

pub(super) fn unify(document: &mut Value, writer: Writer) {
    if writer == Writer::Other {
        inherit_security(document);
    }
    walk::document(document, &mut |schema| {
        let Value::Object(keywords) = schema else { return };
        if writer == Writer::Other {
            mark_file(keywords);
            close_tuple(keywords);
            list_keys(keywords);
        }
        if keywords.get("not").is_some_and(|not| *not == json!({}) || *not == true) {
            *schema = false.into();
        } else if keywords.shift_remove(extension::NULLABLE).is_some() {
            let default = keywords.shift_remove("default");
            *schema = json!({ "anyOf": [schema.take(), { "type": "null" }] });
            default.into_iter().for_each(|default| schema["default"] = default);
        }
    });
}

/// Whether it is how oRPC writes a body that is `void`, or of which the contract says nothing.
pub(super) fn says_nothing(schema: &Value) -> bool {
    matches!(items(&schema["anyOf"]), [value, Value::Bool(false)] if *value == false || *value == json!({}))
}

/// In our own documents, an operation without `security` is left to the guards instead.
fn inherit_security(document: &mut Value) {
    let Some(general) = document.get("security").cloned() else { return };
    let operations = walk::children(&mut document["paths"]).flat_map(walk::children);
    for operation in operations.filter_map(Value::as_object_mut) {
        operation.entry("security").or_insert_with(|| general.clone());
    }
}

fn mark_file(schema: &mut Map<String, Value>) {
    let is_text = ["contentSchema", "contentEncoding"].iter().any(|it| schema.contains_key(*it));
    if schema.contains_key("contentMediaType") && !is_text {
        schema.insert("format".into(), "binary".into());
        schema.insert("x-native-type".into(), "file".into());
    }
}

/// Zod checks the length of a tuple, and its converter does not say so.
fn close_tuple(schema: &mut Map<String, Value>) {
    let Some(length) = schema.get("prefixItems").map(|leading| items(leading).len()) else {
        return;
    };
    schema.entry("minItems").or_insert(length.into());
    if !schema.contains_key("items") {
        schema.entry("maxItems").or_insert(length.into());
    }
}

/// States the keys of a record as schemars does: by their names or their pattern.
fn list_keys(schema: &mut Map<String, Value>) {
    let (Some(keys), Some(values)) =
        (schema.get("propertyNames"), schema.get("additionalProperties"))
    else {
        return;
    };
    let (keyword, names) = match (keys.get("enum"), keys.get("pattern")) {
        (Some(names), _) => ("properties", items(names)),
        (None, Some(pattern)) => ("patternProperties", std::slice::from_ref(pattern)),
        (None, None) => return,
    };
    let listed = names.iter().filter_map(|name| Some((name.as_str()?, values.clone()))).collect();
    schema.insert(keyword.into(), listed);
    schema.insert("additionalProperties".into(), false.into());
    schema.shift_remove("propertyNames");
}
