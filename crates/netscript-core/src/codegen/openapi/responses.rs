//! The responses of a successful call.

use http::StatusCode;
use serde_json::{Map, Value, json};

use super::{content, present};
use crate::schema::{Described, Field, Schema, Schemas};

pub(super) fn successes(schemas: &Schemas<'_>, procedure: &Described<'_>) -> Map<String, Value> {
    let Described { info, output, done, .. } = procedure;
    let content = match output {
        Some(output) if info.detailed_output => return detailed(schemas, output, info.status),
        Some(event) if info.is_stream() => {
            Some(events(event.json, done.as_ref().map(|done| done.json)))
        }
        output => output.as_ref().map(|output| content::of_response(schemas, output)),
    };
    Map::from_iter([response(info.status, None, content)])
}

fn response(status: u16, headers: Option<Value>, content: Option<Value>) -> (String, Value) {
    let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let description = reason.unwrap_or("Success");
    let response = json!({ "description": description, "headers": headers, "content": content });
    (status.to_string(), present(response).into())
}

fn events(data: &Value, done: Option<&Value>) -> Value {
    let event = |name, data: Option<&Value>| {
        json!({
            "type": "object",
            "properties": {
                "event": { "const": name },
                "data": data.unwrap_or(&json!({})),
                "id": { "type": "string" },
                "retry": { "type": "number" },
            },
            "required": if data.is_some() { json!(["event", "data"]) } else { json!(["event"]) },
        })
    };
    let kinds = [event("message", Some(data)), event("done", done), event("error", None)];
    json!({ "text/event-stream": { "schema": { "oneOf": kinds } } })
}

fn detailed(schemas: &Schemas<'_>, output: &Schema<'_>, usual_status: u16) -> Map<String, Value> {
    let mut responses = Map::new();
    for variant in schemas.variants(output) {
        let fields = variant.fields();
        let field = |name| fields.iter().find(|field| field.name == name);
        let headers = field("headers").map(|headers| {
            let header = |field: Field<'_>| {
                let required = field.required && headers.required;
                (
                    field.name.to_owned(),
                    json!({ "required": required, "schema": field.schema.json }),
                )
            };
            schemas.fields(headers.schema).into_iter().map(header).collect::<Value>()
        });
        let body = field("body").map(|body| content::of_response(schemas, body.schema));
        let mut statuses =
            field("status").map(|f| constants(schemas, f.schema)).unwrap_or_default();
        if statuses.is_empty() || field("status").is_some_and(|status| !status.required) {
            statuses.push(usual_status);
        }
        responses.extend(statuses.into_iter().map(|s| response(s, headers.clone(), body.clone())));
    }
    responses
}

fn constants(schemas: &Schemas<'_>, status: &Schema<'_>) -> Vec<u16> {
    let variants = schemas.variants(status);
    let values = variants.iter().flat_map(|variant| variant.constants().unwrap_or_default());
    values.filter_map(|value| value.as_u64()?.try_into().ok()).collect()
}
