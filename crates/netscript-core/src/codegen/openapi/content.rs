//! The media types of a body.

use serde_json::{Value, json};

use super::parameters::is_nested;
use crate::schema::{JsonType, Schema, Schemas};

pub(super) const MULTIPART: &str = "multipart/form-data";
const JSON: &str = "application/json";

/// Generators send and read a body as bytes under this type alone.
const BINARY: &str = "application/octet-stream";

pub(super) fn of_request(schemas: &Schemas<'_>, schema: &Schema<'_>) -> Value {
    let mut body = json!({ "schema": schema.json });
    let media_type = match schemas.lone_file(schema) {
        Some("*/*") => BINARY,
        Some(stated) => stated,
        None if schemas.has_files(schema) => {
            for field in schemas.fields(schema) {
                if let Some(encoding) = encoding(schemas, field.schema) {
                    body["encoding"][field.name] = encoding;
                }
            }
            MULTIPART
        }
        None => JSON,
    };
    json!({ media_type: body })
}

pub(super) fn of_response(schemas: &Schemas<'_>, schema: &Schema<'_>) -> Value {
    let body = json!({ "schema": schema.json });
    match schemas.lone_file(schema) {
        // A file is sent under its own type.
        Some(stated) => json!({ BINARY: body, stated: body }),
        // No generator reads a form, and one writes a broken client unless it is offered bytes.
        None if schemas.has_files(schema) => {
            json!({ BINARY: { "schema": { "type": "string", "format": "binary" } }, MULTIPART: body })
        }
        None => json!({ JSON: body }),
    }
}

/// Whether what [`of_response`] gave is for one file.
pub(super) fn is_file(content: &Value) -> bool {
    content.get(BINARY).is_some() && content.get(MULTIPART).is_none()
}

/// How a part that is neither text nor one file is written.
fn encoding(schemas: &Schemas<'_>, part: &Schema<'_>) -> Option<Value> {
    if !is_nested(schemas, part) {
        schemas
            .may_be(part, &[JsonType::Array])
            .then(|| json!({ "style": "form", "explode": true }))
    } else if schemas.has_files(part) {
        Some(json!({ "style": "deepObject", "explode": true }))
    } else {
        Some(json!({ "contentType": JSON }))
    }
}
