//! What a service sends.

use std::io::Write;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::DELIMITER;
use crate::Error;
use crate::wire::rpc::headers;
use crate::wire::{Protocol, StreamItem};

const END: &[u8] = b"}}";

/// The rest of a message whose start has been written. A large body then needs no copy.
#[derive(Debug)]
pub struct Outgoing {
    /// What follows the start.
    pub body: Bytes,
    /// What follows the body.
    pub end: &'static [u8],
    /// Whether the message is binary, and not text.
    pub is_binary: bool,
}

impl Outgoing {
    /// The response with an envelope.
    pub fn value(
        start: &mut Vec<u8>,
        id: &[u8],
        (status, headers): (StatusCode, &HeaderMap),
        envelope: Bytes,
    ) -> Self {
        write_head(start, id, status, headers, false);
        start.extend_from_slice(br#","b":"#);
        Self::text(envelope)
    }

    /// The response with a multipart body.
    pub fn files(
        start: &mut Vec<u8>,
        id: &[u8],
        (status, headers): (StatusCode, &HeaderMap),
        form: Bytes,
    ) -> Self {
        write_head(start, id, status, headers, true);
        start.extend(END.iter().chain([&DELIMITER]));
        Self { body: form, end: b"", is_binary: true }
    }

    /// The response that events follow, which its `Content-Type` must announce.
    pub fn stream(
        start: &mut Vec<u8>,
        id: &[u8],
        (status, headers): (StatusCode, &HeaderMap),
    ) -> Self {
        write_head(start, id, status, headers, true);
        Self::text(Bytes::new())
    }

    /// An item of a stream, or with `None` the end of one that has no final value.
    pub fn event(start: &mut Vec<u8>, id: &[u8], item: Option<Result<StreamItem, Error>>) -> Self {
        write_id(start, id);
        start.extend_from_slice(br#","t":3,"p":{"#);
        let (kind, data): (&[u8], _) = match item {
            Some(Ok(StreamItem::Event(event))) => {
                if event.id().is_some() || event.retry().is_some() {
                    start.extend_from_slice(br#""m":{"#);
                    if let Some(id) = event.id() {
                        start.extend_from_slice(br#""id":"#);
                        headers::write_text(start, id);
                        start.extend(event.retry().map(|_| b','));
                    }
                    if let Some(retry) = event.retry() {
                        let _ = write!(start, r#""retry":{}"#, retry.as_millis());
                    }
                    start.extend_from_slice(b"},");
                }
                (br#""e":"message","d":"#, event.into_data().into())
            }
            Some(Ok(StreamItem::Done(json))) => (br#""e":"done","d":"#, json.into()),
            None => (br#""e":"done","d":"#, Bytes::from("{}")),
            Some(Err(error)) => (br#""e":"error","d":"#, Protocol::Rpc.failure(&error).into_body()),
        };
        start.extend_from_slice(kind);
        Self::text(data)
    }

    const fn text(body: Bytes) -> Self {
        Self { body, end: END, is_binary: false }
    }
}

fn write_id(start: &mut Vec<u8>, id: &[u8]) {
    start.extend_from_slice(br#"{"i":"#);
    start.extend_from_slice(id);
}

fn write_head(
    start: &mut Vec<u8>,
    id: &[u8],
    status: StatusCode,
    headers: &HeaderMap,
    needs_a_type: bool,
) {
    write_id(start, id);
    start.extend_from_slice(br#","p":{"#);
    if status != StatusCode::OK {
        for piece in [r#""s":"#, status.as_str(), ","] {
            start.extend_from_slice(piece.as_bytes());
        }
    }
    start.extend_from_slice(br#""h":"#);
    headers::write(start, headers, needs_a_type);
}
