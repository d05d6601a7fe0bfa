//! The events of a contract, as a webhook's receiver gets them.

use serde_json::{Map, Value, json};

use super::present;
use crate::schema::{Schema, Schemas};

const HEADERS: [(&str, &str); 3] = [
    ("webhook-id", "The event's id. It is the same on every attempt, so drop repeats by it"),
    ("webhook-timestamp", "The time of this attempt, in Unix seconds"),
    ("webhook-signature", "One signature for each secret, as Standard Webhooks describes"),
];

pub(super) fn describe(schemas: &Schemas<'_>) -> Map<String, Value> {
    let entry = |(name, payload): &(&str, Schema<'_>)| {
        ((*name).to_owned(), json!({ "post": operation(name, payload) }))
    };
    schemas.topics.iter().map(entry).collect()
}

fn operation(name: &str, payload: &Schema<'_>) -> Map<String, Value> {
    let headers = HEADERS.map(|(name, description)| {
        json!({
            "name": name,
            "in": "header",
            "description": description,
            "required": true,
            "schema": { "type": "string" },
        })
    });
    let body = json!({
        "type": "object",
        "properties": { "type": { "type": "string", "const": name }, "data": payload.json },
        "required": ["type", "data"],
    });
    present(json!({
        "operationId": format!("event:{name}"),
        "summary": name,
        // The signature is the credential.
        "security": [],
        "parameters": headers,
        "requestBody": { "required": true, "content": { "application/json": { "schema": body } } },
        "responses": {
            "2XX": { "description": "The receiver has the event for good" },
            "410": { "description": "The event is not sent again" },
            "default": { "description": "The event is sent again, no sooner than `Retry-After`" },
        },
    }))
}
