//! The form of answers: mapped errors, tags and compression.

#[cfg(feature = "compression")]
mod compression;
mod etags;
mod mapped_errors;
mod problems;

use netscript_service::ServiceApp;
use serde_json::{Value, json};

use crate::support::{ADA, Answer, send};

async fn document(app: &ServiceApp) -> Value {
    send(app, "GET /api/openapi.json", &ADA, "").await.json()
}

/// Holds an answer to what `operation`, such as `post /notes`, lists under `key`.
#[track_caller]
fn assert_documented(document: &Value, operation: &str, key: &str, answer: &Answer) {
    let (method, path) = operation.split_once(' ').unwrap();
    let responses = &document["paths"][path][method]["responses"];
    let status = answer.status().to_string();
    assert_eq!(if responses.get(&status).is_some() { &status } else { "default" }, key);
    let content = &responses[key]["content"][answer.header("content-type").unwrap()];
    let root = json!({ "allOf": [content["schema"]], "components": document["components"] });
    let validator = jsonschema::validator_for(&root).unwrap();
    for body in [&answer.json()].into_iter().chain(content.get("example")) {
        assert!(validator.is_valid(body), "{body} is not {}", content["schema"]);
    }
    assert!(!validator.is_valid(&json!({ "error": "X" })), "the usual form is still allowed");
}
