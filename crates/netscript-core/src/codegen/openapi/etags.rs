//! The conditional form of a `GET`.

use serde_json::{Map, Value, json};

const IF_NONE_MATCH: &str = "If-None-Match";

pub(super) fn document(parameters: &mut Vec<Value>, successes: &mut Map<String, Value>) {
    let Some(whole) = successes.get_mut("200") else { return };
    let is = |name: &str, wanted| name.eq_ignore_ascii_case(wanted);
    let text = json!({ "type": "string" });
    let etag = json!({ "description": "Stands for this version of the answer.", "schema": text });
    // A detailed input or output may name these headers too, and OpenAPI allows each once.
    if !whole["headers"].as_object().is_some_and(|own| own.keys().any(|name| is(name, "ETag"))) {
        whole["headers"]["ETag"] = etag.clone();
    }
    let mut headers = parameters.iter().filter(|parameter| parameter["in"] == "header");
    if !headers.any(|header| header["name"].as_str().is_some_and(|name| is(name, IF_NONE_MATCH))) {
        parameters.push(json!({
            "name": IF_NONE_MATCH,
            "in": "header",
            "description": "The `ETag` of an earlier answer. If nothing has changed, a 304 follows.",
            "required": false,
            "schema": text,
        }));
    }
    let unchanged = json!({ "description": "Not Modified", "headers": { "ETag": etag } });
    successes.entry("304").or_insert(unchanged);
}
