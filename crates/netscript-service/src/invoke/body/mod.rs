//! Bounds on a request body: its size, its pace, and its part of the memory budget.

mod bounded;
mod upload;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::time::Instant;

use bounded::{Bounded, Cut};
pub(crate) use upload::Uploads;
pub(super) use upload::{Received, last_through};

use crate::observe::Saturation;
use crate::support::refusal::Refusal;
use crate::support::{Budget, Share};
use crate::{ConfigError, Request, Response};

/// A body that is read into memory may take this many idle timeouts in all.
const WHOLE_BODY_PATIENCE: u32 = 20;

pub(crate) struct BodyLimit {
    pub(crate) max_bytes: usize,
    pub(crate) idle_timeout: Duration,
    pub(crate) budget: Arc<Budget>,
    saturation: Saturation,
}

impl BodyLimit {
    pub(crate) const DEFAULT_BYTES: usize = 16 << 20;
    pub(crate) const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(30);

    pub(crate) fn new(
        max_bytes: usize,
        idle_timeout: Duration,
        budget_bytes: usize,
    ) -> Result<Self, ConfigError> {
        if max_bytes == 0 {
            return Err(ConfigError::new("the body limit must be at least 1 byte"));
        }
        let saturation = Saturation::new("memory", "Add replicas, or raise `memory_budget`");
        Ok(Self { max_bytes, idle_timeout, budget: Budget::new(budget_bytes), saturation })
    }

    pub(super) fn declared_length(headers: &HeaderMap, body: &Body) -> Option<u64> {
        let declared = || headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok();
        body.size_hint().exact().or_else(declared)
    }

    /// The refusal of a call that the budget has no room for.
    pub(crate) fn crowded(&self) -> Box<Refusal> {
        self.saturation.note();
        self.budget.note_refusal();
        Refusal::unavailable("The service has no memory to spare for a call of this size")
    }

    /// The refusal of a call that would not fit even alone, so that nobody need give way.
    pub(super) fn too_heavy(&self) -> Box<Refusal> {
        self.saturation.note();
        Refusal::unavailable(
            "This input would take more memory than the service has; send it in parts",
        )
    }

    /// Reads at most `max_bytes`, which `share` then covers.
    #[inline]
    pub(super) async fn read(
        &self,
        max_bytes: usize,
        headers: &HeaderMap,
        body: Body,
        share: &mut Share,
    ) -> Result<Bytes, Box<Refusal>> {
        if body.is_end_stream() {
            return Ok(Bytes::new());
        }
        let mut body = self.bound(max_bytes, max_bytes, headers, body)?;
        let (mut whole, mut started) = (Vec::new(), None);
        while !body.is_end_stream()
            && let Some(frame) = body.frame().await
        {
            let Ok(chunk) = frame.map_err(|cut| self.refuse(cut))?.into_data() else { continue };
            if whole.is_empty() && body.is_end_stream() {
                let fits = self.budget.grow(share, chunk.len());
                return if fits { Ok(chunk) } else { Err(self.refuse(Cut::Crowded)) };
            }
            if started.get_or_insert_with(Instant::now).elapsed()
                > self.idle_timeout * WHOLE_BODY_PATIENCE
            {
                return Err(self.refuse(Cut::Stalled));
            }
            let needed = whole.len() + chunk.len();
            if needed > whole.capacity() {
                // A declared length is only a claim, so memory follows what has really arrived.
                let more = match body.size_hint().exact() {
                    Some(announced) => announced.min(16 * needed as u64) as usize,
                    None => (needed / 2).min(max_bytes - needed),
                };
                if !self.budget.grow(share, Budget::LEAST_SHARE.max(needed + more)) {
                    return Err(self.refuse(Cut::Crowded));
                }
                whole.reserve_exact(chunk.len() + more);
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    }

    /// Runs a handler that reads the body itself. If that is cut, so is the handler's answer.
    pub(crate) async fn around<Fut: Future<Output = Result<Response, Box<Refusal>>>>(
        &self,
        own_limit: Option<usize>,
        request: Request,
        handle: impl FnOnce(Request) -> Fut,
    ) -> Result<Response, Box<Refusal>> {
        let (head, body) = request.into_parts();
        let max_bytes = own_limit.unwrap_or(self.max_bytes);
        let is_for_streaming = own_limit.is_some_and(|bytes| bytes > Self::DEFAULT_BYTES);
        // A body of unknown length is counted first, since the handler may never read it.
        if body.size_hint().exact().is_none() && !is_for_streaming {
            let mut share = Share::default();
            let body = self.read(max_bytes, &head.headers, body, &mut share).await?;
            return handle(Request::from_parts(head, body.into())).await;
        }
        let cut = Arc::new(OnceLock::new());
        let report = Arc::clone(&cut);
        let at_once = if is_for_streaming { Self::DEFAULT_BYTES } else { max_bytes };
        let body = self.bound(max_bytes, at_once, &head.headers, body)?.holding_each_chunk();
        let body = Body::new(body.map_err(move |why| *report.get_or_init(|| why)));
        let response = handle(Request::from_parts(head, body)).await;
        cut.get().map_or(response, |why| Err(self.refuse(*why)))
    }

    /// Refuses a declared length without waiting for the body. Its reader is expected to hold at
    /// most `at_once` of it.
    #[inline]
    fn bound(
        &self,
        max_bytes: usize,
        at_once: usize,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<Bounded, Box<Refusal>> {
        match Self::declared_length(headers, &body).map_or(Ok(0), usize::try_from) {
            Ok(length) if length <= max_bytes && !self.budget.has_room_for(length.min(at_once)) => {
                Err(self.refuse(Cut::Crowded))
            }
            Ok(length) if length <= max_bytes => {
                Ok(Bounded::new(body, max_bytes, self.idle_timeout, &self.budget))
            }
            _ => Err(self.refuse(Cut::TooLarge(max_bytes))),
        }
    }

    fn refuse(&self, cut: Cut) -> Box<Refusal> {
        let refusal = match cut {
            Cut::TooLarge(max_bytes) => Refusal::too_large(max_bytes),
            Cut::Crowded => self.crowded(),
            Cut::Stalled => Refusal::new(StatusCode::REQUEST_TIMEOUT, "TIMEOUT", cut.to_string()),
            Cut::Broken => Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", cut.to_string()),
        };
        refusal.closing()
    }
}
