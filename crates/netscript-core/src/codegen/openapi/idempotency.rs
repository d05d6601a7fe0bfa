//! The headers of an idempotent procedure.

use serde_json::{Map, Value, json};

use crate::ProcedureInfo;
use crate::contract::{IDEMPOTENCY_KEY, IDEMPOTENT_REPLAYED};

pub(super) fn document(
    info: &ProcedureInfo,
    parameters: &mut Vec<Value>,
    successes: &mut Map<String, Value>,
) {
    // A detailed input may name the header too, and OpenAPI allows it once.
    parameters.retain(|parameter| {
        let name = parameter["name"].as_str().unwrap_or_default();
        parameter["in"] != "header" || !name.eq_ignore_ascii_case(IDEMPOTENCY_KEY)
    });
    let mut description = "A new value of 16 to 256 bytes, such as a UUID, bare or in double \
        quotes. A retry with the same value gets the first answer and has no second effect."
        .to_owned();
    if let Some(field) = info.key_field {
        description += &format!(" Send it here or in the field `{field}`; if in both, the same.");
    }
    if !info.requires_key() {
        description += " Without one, each request takes effect.";
    }
    parameters.push(json!({
        "name": IDEMPOTENCY_KEY,
        "in": "header",
        "description": description,
        "required": info.requires_key() && info.key_field.is_none(),
        "schema": { "type": "string", "minLength": 16, "maxLength": 256 },
    }));
    for response in successes.values_mut() {
        response["headers"][IDEMPOTENT_REPLAYED] = json!({
            "description": "Present if this is the stored answer to an earlier request.",
            "required": false,
            "schema": { "type": "string", "const": "true" },
        });
    }
}
