//! The protocol from the caller's side: requests to write, and answers to read.

use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::de::DeserializeOwned;

use crate::contract::RoutePath;
use crate::json::Node;
use crate::json::encode::Encode;
use crate::value::concatenate;
use crate::wire::body::Body;
use crate::wire::decode::unchecked;
use crate::wire::{Payload, Protocol};
use crate::{BoxError, Issue, PathSegment, ProcedureInfo};

/// A longer target may not pass every proxy, so such a `GET` procedure is called with `POST`.
const MAX_TARGET_LENGTH: usize = 2000;

/// The request that calls `procedure` under the RPC mount at `mount`.
pub(crate) fn request(
    mount: &str,
    procedure: &ProcedureInfo,
    input: Option<&dyn Encode>,
) -> Result<Request<Payload>, BoxError> {
    let path = format!("{mount}{}", RoutePath::of_name(procedure.name()));
    let envelope = input.map(|input| Protocol::Rpc.encode(128, |encoder| input.encode(encoder)));
    // An input is written exactly as an output is.
    let (head, payload) = super::reply(envelope.transpose()?).into_parts();
    if let Payload::Value(body) = &payload
        && procedure.method() == Method::GET
        && body.len() < MAX_TARGET_LENGTH
    {
        let target = format!("{path}?data={}", percent_encode(body, NON_ALPHANUMERIC));
        if target.len() <= MAX_TARGET_LENGTH {
            return Ok(Request::get(target).body(Payload::Binary(Bytes::new()))?);
        }
    }
    let mut request = Request::post(path).body(payload)?;
    *request.headers_mut() = head.headers;
    Ok(request)
}

/// A request's body, with the files that were on disk or in a reader.
pub(crate) async fn whole(payload: Payload) -> Result<Bytes, BoxError> {
    match payload {
        Payload::Value(body) | Payload::Binary(body) => Ok(body),
        Payload::Download(files) => Ok(concatenate(files.into_chunks()).await?),
        Payload::Stream(_) => Err("an input cannot be a stream".into()),
    }
}

/// An envelope that is still unread: a response's body, or an event's data.
#[derive(Clone)]
pub(crate) struct Envelope {
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

/// What an error says of itself, apart from its data.
#[derive(serde::Deserialize)]
pub(crate) struct ErrorHead {
    pub(crate) defined: bool,
    pub(crate) code: String,
    status: u16,
    pub(crate) message: String,
}

impl ErrorHead {
    pub(crate) fn status(&self) -> Option<StatusCode> {
        StatusCode::from_u16(self.status).ok().filter(|status| status.as_u16() >= 400)
    }
}

/// What an event of a stream stands for.
pub(crate) enum EventKind {
    Message,
    Done,
    Error,
}

impl EventKind {
    pub(crate) fn of(name: &str) -> Option<Self> {
        match name {
            "" | "message" => Some(Self::Message),
            "done" | "close" => Some(Self::Done),
            "error" => Some(Self::Error),
            _ => None,
        }
    }
}

impl Envelope {
    pub(crate) fn of_json(json: impl Into<Bytes>) -> Self {
        Self { headers: HeaderMap::new(), body: json.into() }
    }

    /// The value inside. The error says what is wrong and where.
    pub(crate) fn value<T: DeserializeOwned>(&self) -> Result<T, String> {
        self.open(|value| unchecked(value).map_err(describe))?
    }

    /// The error inside, if that is what it holds.
    pub(crate) fn error(&self) -> Option<ErrorHead> {
        self.value().ok()
    }

    /// The data of the error inside.
    pub(crate) fn error_data<T: DeserializeOwned>(&self) -> Option<T> {
        let read = |error: &Node<'_>| match error {
            Node::Object(error) => unchecked(error.get("data").unwrap_or(&Node::Undefined)).ok(),
            _ => None,
        };
        self.open(read).ok()?
    }

    fn open<T>(&self, read: impl FnOnce(&Node<'_>) -> T) -> Result<T, String> {
        let explain = |error: crate::Error| error.message().to_owned();
        let body = Body::classify(&self.headers, &self.body).map_err(explain)?;
        Ok(read(&super::input(&body).map_err(explain)?))
    }
}

fn describe(issue: Issue) -> String {
    let steps = issue.path().iter().map(|step| match step {
        PathSegment::Key(key) => format!(".{}", key.escape_debug()),
        PathSegment::Index(index) => format!("[{index}]"),
    });
    format!("${}: {}", steps.collect::<String>(), issue.message())
}
