//! Bodies whose large files go to disk.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::Body;
use futures_util::StreamExt;
use http::HeaderMap;
use http_body_util::BodyExt;
use netscript_core::router::Endpoint;
use netscript_core::wire::{Allowance, Lease, Payload, Receiver, Upload};
use tokio::time::Instant;

use super::{BodyLimit, Bounded, Cut, WHOLE_BODY_PATIENCE};
use crate::ConfigError;
use crate::observe::Saturation;
use crate::support::refusal::Refusal;
use crate::support::{Budget, Share};

/// What an upload holds in memory on its way to disk.
const BUFFER_BYTES: usize = 1 << 20;

/// The bound on temporary files.
pub(crate) struct Uploads {
    budget: Arc<Budget>,
    saturation: Saturation,
}

/// What a call's temporary file takes of the budgets.
struct Account {
    _disk: Share,
    memory: Arc<Budget>,
    loaded: Mutex<Vec<Share>>,
}

impl Allowance for Account {
    fn count_loaded(&self, bytes: usize) {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner).push(self.memory.count(bytes));
    }

    fn spare(&self, bytes: usize) -> Option<Box<dyn Send + Sync>> {
        Some(Box::new(self.memory.lasting_share(bytes)?))
    }
}

impl Uploads {
    /// Whether a procedure that has this body limit takes more than is fit for memory.
    #[inline]
    pub(crate) const fn are_for(endpoint: &Endpoint, max_bytes: usize) -> bool {
        max_bytes > BodyLimit::DEFAULT_BYTES && endpoint.takes_files()
    }

    /// `largest` is the highest body limit of the procedures that this [is for](Self::are_for).
    pub(crate) fn new(budget: Option<usize>, largest: Option<usize>) -> Result<Self, ConfigError> {
        let by_default = largest.unwrap_or(0).saturating_mul(4).max(1 << 30);
        // A budget adds up what is asked for, which must not overflow.
        let budget = Budget::new(budget.unwrap_or(by_default).min(usize::MAX / 2));
        if largest.is_some() {
            tempfile::tempfile().map_err(|error| {
                ConfigError::new(format!(
                    "large uploads need a folder for temporary files; set TMPDIR to one: {error}"
                ))
            })?;
        }
        let advice = "Add replicas, or raise `disk_budget` and the space in TMPDIR";
        Ok(Self { budget, saturation: Saturation::new("disk", advice) })
    }

    fn full(&self) -> Box<Refusal> {
        self.saturation.note();
        self.budget.note_refusal();
        Refusal::unavailable("The service has no disk space to spare for an upload of this size")
            .closing()
    }

    fn failed(&self, error: io::Error) -> Box<Refusal> {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => self.full(),
            _ => Refusal::internal(format!("an upload cannot be written to disk: {error}").into())
                .closing(),
        }
    }

    /// Reads a body of at most `max_bytes`, of which only files may pass the service's own limit.
    /// `memory` then covers what is not on disk.
    pub(in crate::invoke) async fn read(
        &self,
        limit: &BodyLimit,
        max_bytes: usize,
        headers: &HeaderMap,
        body: Body,
        memory: &mut Share,
    ) -> Result<Received, Box<Refusal>> {
        let declared = BodyLimit::declared_length(headers, &body);
        let declared = declared.map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let max_in_memory = max_bytes.min(limit.max_bytes.max(BodyLimit::DEFAULT_BYTES));
        if declared.is_some_and(|length| length > max_bytes) {
            return Err(limit.refuse(Cut::TooLarge(max_bytes)));
        }
        if declared.is_some_and(|length| length <= Receiver::MEMORY_BYTES)
            || !Receiver::takes(headers)
        {
            let whole = limit.read(max_in_memory, headers, body, memory).await;
            return whole.map(Received::Whole).map_err(Refusal::not_a_file);
        }
        if declared.is_some_and(|it| !self.budget.could_hold(it) || !self.budget.has_room_for(it)) {
            return Err(self.full());
        }

        let temporary = tokio::task::spawn_blocking(tempfile::tempfile).await;
        let temporary = temporary.unwrap_or_else(|error| Err(error.into()));
        let mut receiver = Receiver::new(headers, temporary.map_err(|error| self.failed(error))?);
        let mut body = Bounded::new(body, max_bytes, limit.idle_timeout, &self.budget);
        let (mut disk, mut received, started) = (Share::default(), 0, Instant::now());
        while let Some(frame) = body.frame().await {
            let Ok(chunk) = frame.map_err(|cut| limit.refuse(cut))?.into_data() else { continue };
            received += chunk.len();
            // Each 16 MiB earns the time that a body in memory has in all.
            let periods =
                u32::try_from(1 + received / BodyLimit::DEFAULT_BYTES).unwrap_or(u32::MAX);
            if started.elapsed() / periods > limit.idle_timeout * WHOLE_BODY_PATIENCE {
                return Err(limit.refuse(Cut::Stalled));
            }
            if !self.budget.could_hold(received) || !self.budget.grow(&mut disk, received) {
                return Err(self.full());
            }
            receiver.push(chunk).await.map_err(|error| self.failed(error))?;
            if receiver.bytes_in_memory() > max_in_memory {
                return Err(limit.refuse(Cut::TooLarge(max_in_memory)).not_a_file());
            }
            if !limit.budget.grow(memory, received.min(BUFFER_BYTES) + receiver.bytes_in_memory()) {
                return Err(limit.refuse(Cut::Crowded));
            }
        }
        if received == 0 {
            return Ok(Received::Whole(bytes::Bytes::new()));
        }
        let (memory, loaded) = (Arc::clone(&limit.budget), Mutex::default());
        let finished = receiver.finish(Box::new(Account { _disk: disk, memory, loaded })).await;
        let (lease, upload) = finished.map_err(|error| self.failed(error))?;
        Ok(Received::Parts(upload, Box::new(lease)))
    }
}

/// A body that has arrived.
pub(in crate::invoke) enum Received {
    Whole(bytes::Bytes),
    Parts(Upload, Box<Lease>),
}

/// Keeps a temporary file until an answer that may still read it has been sent.
pub(in crate::invoke) fn last_through(lease: Lease, payload: Payload) -> Payload {
    match payload {
        Payload::Download(mut download) => {
            download.keep(lease);
            Payload::Download(download)
        }
        // `Map` drops its stream before its function.
        Payload::Stream(items) => Payload::Stream(Box::pin(items.map(move |item| {
            let _kept = &lease;
            item
        }))),
        whole => whole,
    }
}
