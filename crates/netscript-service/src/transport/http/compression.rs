//! Compresses answers with tower-http.

use std::convert::Infallible;
use std::future::ready;
use std::mem::take;
use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_RANGE, CONTENT_TYPE, ETAG, VARY,
};
use http::{HeaderValue, Request, StatusCode};
use http_body::Body as _;
use http_body_util::BodyExt;
use tower::{ServiceExt, service_fn};
use tower_http::CompressionLevel;
use tower_http::compression::Compression;

use crate::Response;
use crate::support::Budget;
use crate::support::refusal::Refusal;

/// A smaller answer fits one packet anyway.
const MIN_BYTES: u64 = 1 << 10;

/// A compressor takes some 300 KiB, which a client that does not read could make each answer
/// hold. So those that are not far larger than that are compressed at once.
const AT_ONCE_BYTES: u64 = 1 << 20;

/// `accepted` is the request's `Accept-Encoding`.
pub(crate) fn compress<'a>(
    accepted: Option<HeaderValue>,
    response: &'a mut Response,
    budget: &'a Arc<Budget>,
) -> Option<BoxFuture<'a, ()>> {
    let status = response.status();
    if status == StatusCode::NOT_MODIFIED {
        response.headers_mut().append(VARY, ACCEPT_ENCODING.into());
    }
    // What has no known length is a stream, whose parts must not wait for each other.
    let length = response.body().size_hint().exact().filter(|length| *length >= MIN_BYTES)?;
    is_compressible(response).then(|| -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let mut request = Request::new(Body::empty());
            request.headers_mut().extend(accepted.map(|value| (ACCEPT_ENCODING, value)));
            let mut plain = Some(take(response));
            let answer =
                service_fn(|_| ready(Ok::<_, Infallible>(plain.take().unwrap_or_default())));
            let service = Compression::new(answer).quality(CompressionLevel::Precise(2));
            let Ok(compressed) = service.oneshot(request).await;
            let (mut head, body) = compressed.into_parts();
            // It makes a 406 if the client takes no encoding at all, but the call has run by now.
            head.status = status;
            if length > AT_ONCE_BYTES || !head.headers.contains_key(CONTENT_ENCODING) {
                *response = Response::from_parts(head, Body::new(body));
                return;
            }
            *response = match body.collect().await {
                Ok(all) => Response::from_parts(head, budget.hold_whole(all.to_bytes()).into()),
                Err(cause) => Refusal::internal(cause).response(),
            };
        })
    })
}

fn is_compressible(response: &Response) -> bool {
    let text = |name| response.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or("");
    let media_type = text(CONTENT_TYPE).split(';').next().unwrap_or_default().trim();
    let is_text = media_type.starts_with("text/")
        || ["json", "xml", "javascript"].iter().any(|end| media_type.ends_with(end));
    // A range and a strong tag both refer to the bytes as they are. tower-http takes
    // `Accept-Ranges` off what it compresses.
    is_text
        && !response.headers().contains_key(CONTENT_RANGE)
        && !text(ETAG).starts_with('"')
        && !text(CACHE_CONTROL).contains("no-transform")
}
