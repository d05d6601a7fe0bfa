//! What is read from an OpenAPI document.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::access::Access;
use super::{entries, items};
use crate::text::BYTE_ORDER_MARK;

const METHODS: [&str; 8] = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];

pub(crate) struct Document {
    /// The paths of its servers. Their hosts differ from one installation to the next.
    pub(super) mounts: Vec<String>,
    pub(super) operations: BTreeMap<String, Operation>,
    json: Value,
}

/// A procedure. Each of its `Value`s is a schema.
pub(super) struct Operation {
    /// Such as `GET /orders/{id}`.
    pub(super) route: String,
    pub(super) access: Access,
    /// The path and query parameters, as the fields of an object.
    pub(super) parameters: Value,
    pub(super) headers: Value,
    pub(super) body: Option<Value>,
    pub(super) needs_body: bool,
    /// By status.
    pub(super) successes: BTreeMap<String, Success>,
    /// By code.
    pub(super) errors: BTreeMap<String, DeclaredError>,
}

pub(super) struct Success {
    pub(super) headers: Value,
    /// The media type and the schema.
    pub(super) body: Option<(String, Value)>,
}

pub(super) struct DeclaredError {
    pub(super) status: String,
    pub(super) data: Option<Value>,
}

impl Document {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&decode(std::fs::read(path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK))
            .context("it is not JSON")?;
        let version = json["openapi"].as_str().unwrap_or_default();
        ensure!(
            version.starts_with("3.1") && json["paths"].is_object(),
            "it is not an OpenAPI 3.1 document; a service prints one with --openapi, and serves \
             it at /api/openapi.json"
        );
        let mut operations = BTreeMap::new();
        for (path, methods) in entries(&json["paths"]) {
            for (method, operation) in entries(methods).filter(|(key, _)| METHODS.contains(key)) {
                let route = format!("{} {path}", method.to_uppercase());
                let name = operation["operationId"].as_str();
                let name = name.with_context(|| format!("{route:?} has no operationId"))?;
                let twin = operations.insert(name.to_owned(), Operation::new(route, operation));
                ensure!(twin.is_none(), "the operationId {name:?} is used twice");
            }
        }
        let urls = items(&json["servers"]).iter().filter_map(|server| server["url"].as_str());
        Ok(Self { mounts: urls.map(mount).collect(), operations, json })
    }

    pub(crate) fn access(&self) -> impl Iterator<Item = &Access> {
        self.operations.values().map(|operation| &operation.access)
    }

    /// The schema that a `$ref` names.
    pub(super) fn resolve(&self, reference: &Value) -> Result<&Value> {
        let pointer = reference.as_str().and_then(|reference| reference.strip_prefix('#'));
        let target = pointer.and_then(|pointer| self.json.pointer(pointer));
        target.with_context(|| format!("the reference {reference} leads nowhere"))
    }
}

/// UTF-8, or the UTF-16 that `>` writes in Windows PowerShell.
fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = match bytes.strip_prefix(b"\xff\xfe") {
        Some(bytes) => {
            let units = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
            char::decode_utf16(units).collect::<Result<_, _>>().ok()
        }
        None => String::from_utf8(bytes).ok(),
    };
    text.context("it is not text")
}

fn mount(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or_default().1,
        None => url,
    };
    format!("/{}", path.trim_matches('/'))
}

impl Operation {
    fn new(route: String, json: &Value) -> Self {
        let (headers, parameters): (Vec<_>, Vec<_>) = items(&json["parameters"])
            .iter()
            .map(|parameter| (parameter["name"].as_str().unwrap_or_default(), parameter))
            .partition(|(_, parameter)| parameter["in"] == "header");
        let (mut successes, mut errors) = (BTreeMap::new(), BTreeMap::new());
        for (status, response) in entries(&json["responses"]) {
            let body = content(response);
            if status.starts_with(['2', '3']) {
                let headers = as_object(entries(&response["headers"]));
                successes.insert(status.to_owned(), Success { headers, body });
                continue;
            }
            for branch in body.iter().flat_map(|(_, schema)| items(&schema["oneOf"])) {
                let fields = &branch["properties"];
                if let Some(code) = fields["code"]["const"].as_str() {
                    let (status, data) = (status.to_owned(), fields.get("data").cloned());
                    errors.insert(code.to_owned(), DeclaredError { status, data });
                }
            }
        }
        Self {
            route,
            access: Access::of(json),
            parameters: as_object(parameters),
            headers: as_object(headers),
            body: content(&json["requestBody"]).map(|(_, schema)| schema),
            needs_body: json["requestBody"]["required"] == true,
            successes,
            errors,
        }
    }
}

fn content(message: &Value) -> Option<(String, Value)> {
    let (media_type, content) = entries(&message["content"]).next()?;
    Some((media_type.to_owned(), content["schema"].clone()))
}

/// The schema of an object that has these parameters or headers as its fields.
fn as_object<'a>(fields: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Value {
    let (mut properties, mut required) = (json!({}), Vec::new());
    for (name, field) in fields {
        properties[name] = field["schema"].clone();
        required.extend((field["required"] == true).then_some(name));
    }
    json!({ "type": "object", "properties": properties, "required": required })
}
