//! The partial form of a `GET` whose answer is one file.
//!
//! `Range` is not listed as a parameter, which would change the methods of generated clients.

use serde_json::{Map, Value, json};

use super::content;
use super::errors::Usual;

/// Gives the refusal that comes with it.
pub(super) fn document(successes: &mut Map<String, Value>) -> Option<Usual> {
    let mut part = successes.get("200").filter(|it| content::is_file(&it["content"]))?.clone();
    part["description"] = "The part that a header such as `Range: bytes=0-999` asks for".into();
    part["headers"]["Content-Range"] = json!({
        "description": "Which bytes these are, and the size of the file.",
        "schema": { "type": "string" },
    });
    successes.entry("206").or_insert(part);
    let meaning = "The file has none of the `Range`".into();
    Some(Usual { status: 416, code: "RANGE_NOT_SATISFIABLE", meaning, message: None })
}
