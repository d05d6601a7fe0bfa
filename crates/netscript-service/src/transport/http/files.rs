//! Files as answers: ranges of them, and those that are read as they are sent.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use futures_util::TryStreamExt;
use http::header::{
    ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, ETAG, IF_MATCH, IF_RANGE, LAST_MODIFIED, RANGE,
};
use http::response::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use netscript_core::wire::{Download, Payload};

use super::etag::quoted;
use crate::Response;
use crate::support::Budget;
use crate::support::refusal::Refusal;

/// What a `GET` says of the part that it wants.
pub(super) struct RangeRequest {
    range: HeaderValue,
    if_range: Option<HeaderValue>,
    if_match: Vec<HeaderValue>,
}

impl RangeRequest {
    #[inline]
    pub(super) fn of(headers: &HeaderMap) -> Option<Box<Self>> {
        let range = headers.get(RANGE)?.clone();
        let if_match = headers.get_all(IF_MATCH).iter().cloned().collect();
        Some(Box::new(Self { range, if_range: headers.get(IF_RANGE).cloned(), if_match }))
    }

    /// Cuts a whole file down to the range. As RFC 9110 allows, the file stays whole for several
    /// ranges, and for one that cannot be read.
    pub(super) fn apply(&self, reply: &mut http::Response<Payload>) -> Result<(), Box<Refusal>> {
        let size = match reply.body() {
            Payload::Binary(bytes) => Some(bytes.len() as u64),
            Payload::Download(download) => download.size(),
            _ => None,
        };
        let is_whole_file = reply.status() == StatusCode::OK
            && reply.headers().get(ACCEPT_RANGES).is_some_and(|unit| unit == "bytes");
        let Some(size) = size.filter(|_| is_whole_file && self.is_current(reply.headers())) else {
            return Ok(());
        };
        if !self.is_demanded(reply.headers()) {
            let (status, message) = (StatusCode::PRECONDITION_FAILED, "The file has changed");
            return Err(Refusal::new(status, "PRECONDITION_FAILED", message));
        }
        let Some(range) = self.within(size) else { return Ok(()) };
        let content_range = |range: &str| HeaderValue::try_from(format!("bytes {range}/{size}"));
        let unwritable = |error: http::header::InvalidHeaderValue| Refusal::internal(error.into());
        if range.is_empty() {
            let (status, message) =
                (StatusCode::RANGE_NOT_SATISFIABLE, format!("The file has {size} bytes"));
            let refusal = Refusal::new(status, "RANGE_NOT_SATISFIABLE", message);
            return Err(refusal.with_header(CONTENT_RANGE, content_range("*").map_err(unwritable)?));
        }
        let is_cut = match reply.body_mut() {
            Payload::Download(download) => download.narrow(range.clone()),
            Payload::Binary(bytes) => {
                *bytes = bytes.slice(range.start as usize..range.end as usize);
                true
            }
            _ => false,
        };
        if is_cut {
            let sent = content_range(&format!("{}-{}", range.start, range.end - 1));
            *reply.status_mut() = StatusCode::PARTIAL_CONTENT;
            reply.headers_mut().remove(CONTENT_LENGTH);
            reply.headers_mut().insert(CONTENT_RANGE, sent.map_err(unwritable)?);
        }
        Ok(())
    }

    /// Whether the file is still the one of which the client has the rest.
    fn is_current(&self, answer: &HeaderMap) -> bool {
        self.if_range.as_ref().is_none_or(|known| {
            !known.as_bytes().starts_with(b"W/")
                && [ETAG, LAST_MODIFIED].iter().any(|name| answer.get(name) == Some(known))
        })
    }

    /// The same for a client that resumes with `If-Match`, and wants no other version at all.
    fn is_demanded(&self, answer: &HeaderMap) -> bool {
        let tag = answer.get(ETAG).and_then(|tag| quoted(tag.as_bytes()).next());
        let names_it = |list: &HeaderValue| quoted(list.as_bytes()).any(|it| Some(it) == tag);
        self.if_match.is_empty() || self.if_match.iter().any(|list| list == "*" || names_it(list))
    }

    /// Empty if the file has none of it.
    fn within(&self, size: u64) -> Option<Range<u64>> {
        let (unit, range) = self.range.to_str().ok()?.split_once('=')?;
        let number = |text: &str| {
            let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
            is_digits.then(|| text.parse().unwrap_or(u64::MAX))
        };
        match range.trim().split_once('-').filter(|_| unit.eq_ignore_ascii_case("bytes"))? {
            // An empty file has no range to name, and satisfies this all the same.
            ("", length) if size == 0 && number(length)? > 0 => None,
            ("", length) => Some(size.saturating_sub(number(length)?)..size),
            (first, "") => Some(number(first)?..size),
            (first, last) => {
                let (first, last) = (number(first)?, number(last)?);
                (first <= last).then(|| first..size.min(last.saturating_add(1)))
            }
        }
    }
}

/// A failure to read breaks the answer off, so that it cannot pass for the whole file.
pub(super) fn response(mut head: Parts, download: Download, budget: &Arc<Budget>) -> Response {
    if let Some(size) = download.size() {
        head.headers.insert(CONTENT_LENGTH, size.into());
    }
    let (budget, span) = (Arc::clone(budget), tracing::Span::current());
    let chunks = download.into_chunks().map_ok(move |chunk| budget.hold_whole(chunk)).inspect_err(
        move |error| tracing::error!(parent: &span, %error, "A file could not be read to its end"),
    );
    Response::from_parts(head, Body::from_stream(chunks))
}
