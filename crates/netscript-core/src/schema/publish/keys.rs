//! States the constraints of a map's key type, of which schemars keeps only a pattern.

use serde_json::{Value, json};

use super::forms::Keywords;
use super::integer_range;
use crate::schema::model::entries;

const NOTE: &str = "x-netscript-keys";

/// The note has the schema of the keys as `own`, and the same for the items or values as `inner`.
pub(super) fn state(schema: &mut Keywords) {
    let Some(note) = schema.shift_remove(NOTE) else { return };
    if let Some(names) = property_names(&note["own"]) {
        schema.entry("propertyNames").or_insert(names);
    }
    for (keyword, value) in schema.iter_mut().filter(|_| note["inner"].is_object()) {
        let inner = match (keyword.as_str(), value) {
            ("items" | "additionalProperties", inner) => vec![inner],
            ("patternProperties", Value::Object(all)) => all.values_mut().collect(),
            _ => continue,
        };
        for inner in inner.into_iter().filter_map(Value::as_object_mut) {
            inner.insert(NOTE.into(), note["inner"].clone());
        }
    }
}

fn property_names(key: &Value) -> Option<Value> {
    let only = |keywords: &[&str]| -> Keywords {
        let stated = entries(key).filter(|(keyword, _)| keywords.contains(keyword));
        stated.map(|(keyword, value)| (keyword.to_owned(), value.clone())).collect()
    };
    let (mut stated, types) = match key["type"].as_str()? {
        "string" => (only(&["format", "minLength", "maxLength"]), json!("string")),
        "integer" => {
            let natural = integer_range(key["format"].as_str()?)?;
            let mut bounds = only(&["minimum", "maximum"]);
            bounds.retain(|_, bound| {
                let bound = bound.as_number().and_then(|it| it.as_i128());
                bound.is_none_or(|it| it != *natural.start() && it != *natural.end())
            });
            (bounds, json!(["integer", "string"]))
        }
        _ => return None,
    };
    (!stated.is_empty()).then(|| {
        stated.shift_insert(0, "type".into(), types);
        stated.into()
    })
}
