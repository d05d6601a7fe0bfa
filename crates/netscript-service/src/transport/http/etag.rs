//! `ETag` and 304 for `GET` procedures.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use netscript_core::wire::Payload;
use sha2::{Digest, Sha256};

/// The versions of an answer that the client has: its `If-None-Match`.
pub(super) struct Cached(Vec<HeaderValue>);

impl Cached {
    pub(super) fn of(request: &HeaderMap) -> Self {
        Self(request.get_all(IF_NONE_MATCH).iter().cloned().collect())
    }

    /// Tags an answer, unless its handler has, and makes it a 304 if the client has that version.
    /// What is read as it is sent cannot be hashed, so it has only the tag that it came with.
    pub(super) fn validate(&self, reply: &mut Response<Payload>) {
        if reply.status() != StatusCode::OK || matches!(reply.body(), Payload::Stream(_)) {
            return;
        }
        if let Payload::Value(body) | Payload::Binary(body) = reply.body()
            && !reply.headers().contains_key(ETAG)
        {
            // Weak, since it also stands for the compressed answer.
            let digest = URL_SAFE_NO_PAD.encode(&Sha256::digest(body)[..18]);
            reply.headers_mut().extend(format!("W/\"{digest}\"").parse().map(|tag| (ETAG, tag)));
        }
        if reply.headers().get(ETAG).is_some_and(|tag| self.has(tag.as_bytes())) {
            *reply.status_mut() = StatusCode::NOT_MODIFIED;
            reply.headers_mut().remove(CONTENT_TYPE);
            reply.headers_mut().remove(CONTENT_LENGTH);
            *reply.body_mut() = Payload::Binary(Bytes::new());
        }
    }

    /// The weak comparison of RFC 9110, which looks only between the quotes.
    fn has(&self, tag: &[u8]) -> bool {
        let Some(current) = quoted(tag).next() else { return false };
        self.0.iter().any(|list| list == "*" || quoted(list.as_bytes()).any(|it| it == current))
    }
}

/// A tag can hold a comma, but no quote.
pub(super) fn quoted(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b'"').skip(1).step_by(2)
}
