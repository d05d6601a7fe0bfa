//! The responses of a failed call.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::present;
use crate::ErrorDeclaration;
use crate::schema::{Described, REF_PREFIX};

/// The name of [`any_error`]. No type's name has a dot.
pub(super) const ANY_ERROR: &str = "netscript.Error";

/// One response for each declared status, and a default.
pub(super) fn responses(
    procedure: &Described<'_>,
    service_statuses: &[u16],
) -> Vec<(String, Value)> {
    let mut by_status: BTreeMap<u16, Vec<_>> = BTreeMap::new();
    for (error, data) in procedure.info.errors.iter().zip(&procedure.error_data) {
        by_status
            .entry(error.status)
            .or_default()
            .push((error, data.as_ref().map(|data| data.json)));
    }
    let declared_statuses = by_status.into_iter().map(|(status, errors)| {
        let lines = errors.iter().map(|(error, _)| {
            format!("`{}`: {}", error.code, error.description.unwrap_or(&error.message))
        });
        let mut branches: Vec<_> = errors.iter().map(|(e, data)| declared(e, *data)).collect();
        branches.push(undeclared());
        branches.extend(service_statuses.contains(&status).then(of_the_service));
        let description = lines.collect::<Vec<_>>().join("\n\n");
        (status.to_string(), response(&description, json!({ "oneOf": branches })))
    });
    let other = json!({ "$ref": format!("{REF_PREFIX}{ANY_ERROR}") });
    let other = response("Invalid input, a refused request or a failure", other);
    declared_statuses.chain([("default".into(), other)]).collect()
}

pub(super) fn any_error() -> Value {
    json!({ "oneOf": [undeclared(), of_the_service()] })
}

fn response(description: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn declared(error: &ErrorDeclaration, data: Option<&Value>) -> Value {
    let required = ["defined", "code", "status", "message", "data"];
    json!({
        "title": error.code,
        "type": "object",
        "properties": present(json!({
            "defined": { "const": true },
            "code": { "const": error.code },
            "status": { "const": error.status },
            "message": { "type": "string", "default": error.message },
            "data": data,
        })),
        "required": required[..4 + usize::from(data.is_some())],
    })
}

fn undeclared() -> Value {
    json!({
        "title": "Undeclared error",
        "type": "object",
        "properties": {
            "defined": { "const": false },
            "code": { "type": "string" },
            "status": { "type": "integer" },
            "message": { "type": "string" },
            "data": {},
        },
        "required": ["defined", "code", "status", "message"],
    })
}

fn of_the_service() -> Value {
    json!({
        "title": "Service error",
        "type": "object",
        "properties": { "error": { "type": "string" }, "message": { "type": "string" } },
        "required": ["error"],
    })
}
