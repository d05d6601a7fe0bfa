//! JSON-RPC: a message, its result and its error.

use std::borrow::Cow;

use axum::body::Body;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use netscript_core::wire::{self, JSON};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Response;

/// Bounds what an error repeats of a message.
const MAX_QUOTED_CHARS: usize = 128;
const MAX_ID_BYTES: usize = 1024;

/// A request or a notification. The arguments stay text, for the procedure's decoder to read.
#[derive(Deserialize)]
pub(super) struct Message<'a> {
    jsonrpc: Cow<'a, str>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    pub(super) id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) method: Cow<'a, str>,
    #[serde(borrow, rename = "params")]
    raw_params: Option<&'a RawValue>,
    /// `None` if they are malformed.
    #[serde(skip)]
    pub(super) params: Option<Params<'a>>,
}

/// The parameters of all the methods that are served.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params<'a> {
    pub(super) name: Option<String>,
    #[serde(borrow)]
    pub(super) arguments: Option<&'a RawValue>,
    pub(super) protocol_version: Option<String>,
    #[serde(borrow, default, rename = "_meta")]
    pub(super) meta: Option<Meta<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(super) version: Option<String>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(super) capabilities: Option<&'a RawValue>,
}

fn even_null<'a, D: Deserializer<'a>>(source: D) -> Result<Option<&'a RawValue>, D::Error> {
    <&RawValue>::deserialize(source).map(Some)
}

pub(super) fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

impl<'a> Message<'a> {
    pub(super) fn read(headers: &HeaderMap, body: &'a [u8]) -> Result<Self, Fault> {
        let media_type =
            headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) {
            let fault = Fault::invalid("The Content-Type must be application/json");
            return Err(fault.with_status(StatusCode::UNSUPPORTED_MEDIA_TYPE));
        }
        let mut message: Self = serde_json::from_slice(body).map_err(|error| match error {
            error if error.is_data() => Fault::no_message(),
            error => Fault::new(-32700, format!("Malformed JSON: {error}")),
        })?;
        let is_usable = |id: &RawValue| {
            id.get().len() <= MAX_ID_BYTES
                && (id.get().starts_with('"') || id.get().parse::<i128>().is_ok())
        };
        // serde also reads a struct from a list.
        let is_alone = body.trim_ascii_start().starts_with(b"{");
        if !is_alone || message.jsonrpc != "2.0" || !message.id.is_none_or(is_usable) {
            return Err(Fault::no_message());
        }
        message.params = match message.raw_params {
            None => Some(Params::default()),
            Some(json) => serde_json::from_str(json.get()).ok().filter(|_| is_object(json)),
        };
        message.params.take_if(|params| !params.arguments.is_none_or(is_object));
        Ok(message)
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.params.as_ref()?.name.as_deref()
    }

    /// The answer to this request. Each of `members` is JSON text that goes inside its result.
    pub(super) fn result(&self, members: [&str; 2]) -> String {
        let (id, [first, second]) = (self.id.map_or("null", RawValue::get), members);
        let comma = if first.is_empty() || second.is_empty() { "" } else { "," };
        [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":{"#, first, comma, second, "}}"].concat()
    }
}

/// The text between the braces of an object.
pub(super) fn members(object: &Value) -> String {
    let json = object.to_string();
    json.get(1..json.len() - 1).unwrap_or_default().to_owned()
}

pub(super) fn ok(body: Body) -> Response {
    wire::response(StatusCode::OK, JSON, body)
}

pub(super) fn quoted(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARS).collect()
}

/// An error of the protocol, as opposed to one of a tool.
pub(super) struct Fault {
    status: StatusCode,
    error: Value,
}

impl Fault {
    pub(super) fn new(code: i32, message: impl Into<String>) -> Self {
        let error = json!({ "code": code, "message": message.into() });
        Self { status: StatusCode::BAD_REQUEST, error }
    }

    fn invalid(message: &str) -> Self {
        Self::new(-32600, message)
    }

    fn no_message() -> Self {
        Self::invalid(
            "The body must be one JSON-RPC 2.0 request or notification, with a short text or an \
             integer for any `id`",
        )
    }

    pub(super) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(-32602, message)
    }

    pub(super) fn unknown_tool(call: &Message<'_>) -> Self {
        let message = match call.name() {
            Some(name) => format!("Unknown tool: {}", quoted(name)),
            None => "The params must have the `name` of a tool".into(),
        };
        Self::invalid_params(message).with_status(StatusCode::OK)
    }

    pub(super) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(super) fn with_data(mut self, data: Value) -> Self {
        self.error["data"] = data;
        self
    }

    pub(super) fn response(&self, id: Option<&RawValue>) -> Response {
        let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
        let json = format!(r#"{{"jsonrpc":"2.0",{id}"error":{}}}"#, self.error);
        wire::response(self.status, JSON, json.into())
    }
}
