//! Server-sent events.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::header::CACHE_CONTROL;
use http::{HeaderValue, Response, StatusCode};

use super::{Endpoint, Payload, Protocol, response};
use crate::encode::{Encode, encode};
use crate::{Error, Event};

/// Opens a stream, and keeps a silent one alive.
pub const COMMENT: Bytes = Bytes::from_static(b": \n\n");

/// The block that ends a failed stream.
pub fn error(protocol: Protocol, error: &Error) -> Bytes {
    block("event: error\n", &protocol.error_json(error).1)
}

/// A `message` block whose data is this line of JSON.
pub fn json_message(json: &[u8]) -> Bytes {
    block("event: message\n", json)
}

/// The head of an event stream.
pub fn stream_response<B>(status: StatusCode, body: B) -> Response<B> {
    let mut response = response(status, HeaderValue::from_static("text/event-stream"), body);
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform"));
    // Without it nginx holds events back until its buffer is full.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

pub(crate) fn message<T: Encode>(protocol: Protocol, event: &Event<T>) -> Result<Bytes, Error> {
    let mut head = String::from("event: message\n");
    if let Some(retry) = event.retry() {
        head += &format!("retry: {}\n", retry.as_millis());
    }
    if let Some(id) = event.id() {
        if id.contains(['\r', '\n', '\0']) {
            return Err(Error::internal("an event id has a line break or a NUL"));
        }
        head.extend(["id: ", id, "\n"]);
    }
    value_block(&head, protocol, event.data())
}

/// `None` if there is no final value: `()`, or an `Option` that is `None`.
pub(crate) fn done(protocol: Protocol, value: &dyn Encode) -> Option<Result<Bytes, Error>> {
    let is_null = encode(0, |encoder| value.encode(encoder)).is_ok_and(|bare| bare.json == b"null");
    (!is_null).then(|| value_block("event: done\n", protocol, value))
}

pub(crate) fn reply(
    endpoint: &Endpoint,
    protocol: Protocol,
    blocks: BoxStream<'static, Result<Bytes, Error>>,
) -> Response<Payload> {
    let procedure = Arc::clone(&endpoint.procedure);
    let status = match protocol {
        Protocol::Rpc => StatusCode::OK,
        Protocol::Rest => procedure.success_status(),
    };
    let blocks = AssertUnwindSafe(blocks).catch_unwind().map(move |block| match block {
        Ok(block) => block.map_err(|error| error.checked_against(&procedure.errors)),
        Err(panic) => Err(Error::from_panic(panic)),
    });
    stream_response(status, Payload::Events(blocks.boxed()))
}

fn value_block(head: &str, protocol: Protocol, value: &dyn Encode) -> Result<Bytes, Error> {
    Ok(block(head, &protocol.encode(128, |encoder| value.encode(encoder))?.json))
}

fn block(head: &str, json: &[u8]) -> Bytes {
    [head.as_bytes(), b"data: ", json, b"\n\n"].concat().into()
}
