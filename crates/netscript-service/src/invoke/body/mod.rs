//! Bounds on a request body: how large, and how long it may stall.

mod share;

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::BodyExt;

use share::Share;

use crate::support::Stall;
use crate::support::refusal::Refusal;
use crate::{ConfigError, Request, Response};

/// A body that is read into memory may take this many idle timeouts in all.
const WHOLE_BODY_PATIENCE: u32 = 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BodyLimit {
    pub(crate) max_bytes: usize,
    pub(crate) idle_timeout: Duration,
}

impl Default for BodyLimit {
    fn default() -> Self {
        Self { max_bytes: 16 << 20, idle_timeout: Duration::from_secs(30) }
    }
}

/// Why a body did not arrive whole.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cut {
    TooLarge(usize),
    Stalled,
    Broken,
    /// Other unfinished bodies hold all the memory that they may.
    Crowded,
}

impl BodyLimit {
    pub(crate) fn checked(self) -> Result<Self, ConfigError> {
        let problem = "the body limit must be at least 1 byte";
        if self.max_bytes == 0 { Err(ConfigError::new(problem)) } else { Ok(self) }
    }

    pub(super) fn declared_length(headers: &HeaderMap, body: &Body) -> Option<u64> {
        let declared = || headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok();
        body.size_hint().exact().or_else(declared)
    }

    /// Refuses a declared length without waiting for the body.
    fn check_length(self, headers: &HeaderMap, body: &Body) -> Result<(), Cut> {
        match Self::declared_length(headers, body) {
            Some(length) if length > self.max_bytes as u64 => Err(Cut::TooLarge(self.max_bytes)),
            _ => Ok(()),
        }
    }

    pub(super) async fn read(self, headers: &HeaderMap, body: Body) -> Result<Bytes, Cut> {
        if body.is_end_stream() {
            return Ok(Bytes::new());
        }
        self.check_length(headers, &body)?;
        let mut body = self.bound(body);
        let (mut whole, mut share) = (Vec::new(), Share::default());
        while !body.is_end_stream()
            && let Some(frame) = body.frame().await
        {
            let Ok(chunk) = frame?.into_data() else { continue };
            if whole.is_empty() && body.is_end_stream() {
                return Ok(chunk);
            }
            share.grow(chunk.len(), self.idle_timeout * WHOLE_BODY_PATIENCE)?;
            // A declared length is only a claim, so memory follows what has really arrived.
            let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
            if whole.capacity() - whole.len() < chunk.len() {
                whole.reserve(chunk.len() + announced.min(16 * (whole.len() + chunk.len())));
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    }

    /// Runs a handler that reads the body itself. If that is cut, so is the handler's answer.
    pub(crate) async fn around<Fut: Future<Output = Result<Response, Box<Refusal>>>>(
        self,
        request: Request,
        handle: impl FnOnce(Request) -> Fut,
    ) -> Result<Response, Box<Refusal>> {
        let (head, body) = request.into_parts();
        // A body of unknown length is counted first, since the handler may never read it.
        if body.size_hint().exact().is_none() {
            let body = self.read(&head.headers, body).await?;
            return handle(Request::from_parts(head, body.into())).await;
        }
        self.check_length(&head.headers, &body)?;
        let cut = Arc::new(OnceLock::new());
        let report = Arc::clone(&cut);
        let body = Body::new(self.bound(body).map_err(move |why| *report.get_or_init(|| why)));
        let response = handle(Request::from_parts(head, body)).await;
        cut.get().map_or(response, |why| Err((*why).into()))
    }

    const fn bound(self, body: Body) -> Bounded {
        Bounded { body, limit: self, received: 0, stall: Stall::new(self.idle_timeout) }
    }
}

struct Bounded {
    body: Body,
    limit: BodyLimit,
    received: usize,
    stall: Stall,
}

impl http_body::Body for Bounded {
    type Data = Bytes;
    type Error = Cut;

    fn poll_frame(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Cut>>> {
        let Self { body, limit, received, stall } = self.get_mut();
        let too_large = Poll::Ready(Some(Err(Cut::TooLarge(limit.max_bytes))));
        if *received > limit.max_bytes {
            return too_large;
        }
        let frame = Pin::new(body).poll_frame(task);
        let frame = match ready!(stall.watch(frame, task)) {
            None => return Poll::Ready(Some(Err(Cut::Stalled))),
            Some(frame) => frame.map(|frame| frame.map_err(|_| Cut::Broken)),
        };
        *received +=
            frame.iter().flatten().filter_map(Frame::data_ref).map(Bytes::len).sum::<usize>();
        if *received > limit.max_bytes { too_large } else { Poll::Ready(frame) }
    }

    fn is_end_stream(&self) -> bool {
        self.received <= self.limit.max_bytes && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl From<Cut> for Box<Refusal> {
    fn from(cut: Cut) -> Self {
        let refusal = match cut {
            Cut::TooLarge(max_bytes) => Refusal::too_large(max_bytes),
            Cut::Crowded => Refusal::unavailable("Too many large requests are arriving"),
            Cut::Stalled => Refusal::new(StatusCode::REQUEST_TIMEOUT, "TIMEOUT", cut.to_string()),
            Cut::Broken => Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", cut.to_string()),
        };
        refusal.closing()
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge(_) => "Request body is too large",
            Self::Stalled => "Request body stopped arriving",
            Self::Broken | Self::Crowded => "Request body could not be read",
        })
    }
}

impl std::error::Error for Cut {}
