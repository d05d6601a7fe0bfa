//! RFC 9457.

use netscript_service::ProblemDetails;
use serde_json::json;

use super::mapped_errors::notes;
use super::{assert_documented, document};
use crate::support::{ADA, send};

const HEADERS: [(&str, &str); 2] = [ADA[0], ("x-request-id", "r1")];

#[tokio::test]
async fn invalid_input_points_at_its_fields() {
    let app = notes().with_error_mapper(ProblemDetails::new()).build().unwrap();
    let answer = send(&app, "POST /api/notes", &HEADERS, r#"{"text":"rule"}"#).await;
    assert_eq!(answer.header("content-type"), Some("application/problem+json"));
    let expected = json!({
        "type": "about:blank",
        "title": "Bad Request",
        "status": 400,
        "detail": "Input validation failed",
        "code": "INVALID_INPUT",
        "requestId": "r1",
        "errors": [{ "pointer": "#/a~1b%20c/0", "detail": "is odd", "code": "custom" }],
    });
    assert_eq!(answer.json(), expected);
    assert_documented(&document(&app).await, "post /notes", "400", &answer);
}

#[tokio::test]
async fn a_declared_error_keeps_its_type() {
    let problems = ProblemDetails::new().type_prefix("https://notes.example/problems/");
    let app = notes().with_error_mapper(problems).build().unwrap();
    let answer = send(&app, "POST /api/notes", &HEADERS, r#"{"text":"locked"}"#).await;
    let expected = json!({
        "type": "https://notes.example/problems/locked",
        "title": "Conflict",
        "status": 409,
        "detail": "It is locked",
        "code": "LOCKED",
        "requestId": "r1",
        "data": { "since": "1970-01-01T00:00:00.000Z" },
    });
    assert_eq!(answer.json(), expected);

    let document = document(&app).await;
    assert_documented(&document, "post /notes", "409", &answer);
    let locked = &document["components"]["schemas"]["LockedError"];
    assert_eq!(locked["properties"]["data"]["required"], json!(["since"]));
    assert!(jsonschema::is_valid(locked.pointer("/properties/code").unwrap(), &json!("LOCKED")));
    let listed = &document["paths"]["/notes"]["post"]["responses"]["409"]["content"];
    assert_eq!(
        listed["application/problem+json"]["schema"]["anyOf"][0]["$ref"],
        "#/components/schemas/LockedError"
    );
}
