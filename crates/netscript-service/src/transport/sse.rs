//! Frames a stream as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::response::Parts;
use http::{HeaderName, HeaderValue};
use netscript_core::wire::StreamItem;
use tracing::{Instrument, Span};

use crate::support::Budget;
use crate::{Error, Response};

const KEEP_ALIVE: Duration = Duration::from_secs(5);
const COMMENT: Bytes = Bytes::from_static(b": \n\n");

const HEADERS: [(HeaderName, &str); 3] = [
    (CONTENT_TYPE, "text/event-stream"),
    (CACHE_CONTROL, "private, no-cache, no-transform"),
    // Without it nginx holds events back until its buffer is full.
    (HeaderName::from_static("x-accel-buffering"), "no"),
];

/// Opens with a comment, and sends another after each silence. Writing one is also how a client
/// that has vanished is noticed.
pub(super) fn response(
    mut head: Parts,
    write_error: impl Fn(&Error) -> Bytes + Send + Sync + 'static,
    items: impl Stream<Item = Result<StreamItem, Error>> + Send + 'static,
    budget: &Arc<Budget>,
) -> Response {
    for (name, value) in HEADERS {
        head.headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    let span = Span::current();
    let blocks = stream::unfold(items.boxed(), move |mut items| {
        let next = async move {
            match tokio::time::timeout(KEEP_ALIVE, items.next()).await {
                Ok(item) => Some((Some(item?), items)),
                Err(_) => Some((None, items)),
            }
        };
        next.instrument(span.clone())
    });
    let budget = Arc::clone(budget);
    let blocks = blocks
        .map(move |item| item.map_or(COMMENT, |item| budget.hold_whole(block(&write_error, item))));
    let blocks = stream::iter([COMMENT]).chain(blocks).map(Ok::<_, Infallible>);
    Response::from_parts(head, Body::from_stream(blocks))
}

fn block(write_error: impl Fn(&Error) -> Bytes, item: Result<StreamItem, Error>) -> Bytes {
    let block = |head: &str, json: &[u8]| [head.as_bytes(), b"data: ", json, b"\n\n"].concat();
    Bytes::from(match item {
        Ok(StreamItem::Event(event)) => {
            let mut head = String::from("event: message\n");
            head.extend(event.retry().map(|retry| format!("retry: {}\n", retry.as_millis())));
            head.extend(event.id().into_iter().flat_map(|id| ["id: ", id, "\n"]));
            block(&head, event.data())
        }
        Ok(StreamItem::Done(json)) => block("event: done\n", &json),
        Err(error) => block("event: error\n", &write_error(&error)),
    })
}
