//! Refuses work that the service has no room for.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use futures_util::StreamExt;
use http::{Method, Response};
use netscript_core::wire::{Download, Payload};

use super::{Exchange, Invoker};
use crate::routing::Found;
use crate::support::refusal::Refusal;
use crate::support::{Budget, Share};

/// What a client that does not read makes a stream hold.
const STREAM_BYTES: usize = 128 << 10;

/// The same for a file that is read as it is sent.
const DOWNLOAD_BYTES: usize = 512 << 10;

impl Invoker {
    /// Makes `share` cover a call whose input weighs this much.
    pub(super) fn reserve(
        &self,
        found: Found,
        weight: usize,
        share: &mut Share,
    ) -> Result<(), Box<Refusal>> {
        let (served, budget) = (&self.routes.procedures[found], &self.body_limit.budget);
        // Once a write or a stream has run, its answer cannot be refused.
        let growth = match served.procedure().is_stream() {
            true => STREAM_BYTES,
            false => served.recent_growth.load(Ordering::Relaxed),
        };
        if !budget.could_hold(weight) {
            return Err(self.body_limit.too_heavy());
        }
        budget.grow(share, weight + growth).then_some(()).ok_or_else(|| self.body_limit.crowded())
    }

    /// Makes `share` cover a call that is small, but one of many on its connection.
    pub(crate) fn reserve_least(&self, share: &mut Share) -> Result<(), Box<Refusal>> {
        let fits = self.body_limit.budget.grow(share, Budget::LEAST_SHARE);
        fits.then_some(()).ok_or_else(|| self.body_limit.crowded())
    }

    /// Counts an answer until it is sent. That of a read is dropped if there is no room for it.
    pub(super) fn hold_answer(
        &self,
        found: Found,
        weight: usize,
        mut reply: Response<Payload>,
    ) -> Result<Response<Payload>, Box<Refusal>> {
        let (served, budget) = (&self.routes.procedures[found], &self.body_limit.budget);
        let answer = match reply.body_mut() {
            Payload::Value(answer) | Payload::Binary(answer) => answer,
            // Its chunks are counted as they are read.
            Payload::Download(_)
                if served.procedure().method() == Method::GET
                    && !budget.has_room_for(DOWNLOAD_BYTES) =>
            {
                return Err(self.body_limit.crowded());
            }
            _ => return Ok(reply),
        };
        // Bytes that the application keeps anyway, such as a cached file, cost nothing more.
        let bytes = if answer.is_unique() { answer.len() } else { 0 };
        if served.procedure().method() != Method::GET {
            // Rounded, so that cores seldom write to this shared value.
            let rounded = bytes.saturating_sub(weight) / STREAM_BYTES * STREAM_BYTES;
            if served.recent_growth.load(Ordering::Relaxed) != rounded {
                served.recent_growth.store(rounded, Ordering::Relaxed);
            }
        } else if !budget.has_room_for(bytes) {
            return Err(self.body_limit.crowded());
        }
        *answer = budget.hold(std::mem::take(answer), bytes);
        Ok(reply)
    }

    /// Reads a download into memory, for a transport that sends each answer as one message.
    pub(crate) async fn gather(&self, download: Download) -> Result<Bytes, Box<Refusal>> {
        let (budget, mut share) = (&self.body_limit.budget, Share::default());
        let size = download.size().map_or(0, |size| size.try_into().unwrap_or(usize::MAX));
        let (mut whole, mut chunks) = (Vec::new(), download.into_chunks());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| Refusal::internal(error.into()))?;
            let needed = whole.len() + chunk.len();
            if needed > whole.capacity() {
                let capacity = if size >= needed { size } else { needed + needed / 2 };
                if !budget.could_hold(capacity) {
                    return Err(Refusal::unavailable(
                        "This file would take more memory than the service has; fetch it over HTTP",
                    ));
                }
                if !budget.grow(&mut share, capacity) {
                    return Err(self.body_limit.crowded());
                }
                whole.reserve_exact(capacity - whole.len());
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(budget.hold_whole(whole.into()))
    }

    /// From here on, the call outlives its client.
    pub(crate) fn start_write(
        &self,
        exchange: &Exchange,
        has_timeout: bool,
    ) -> Result<(), Box<Refusal>> {
        if !self.lifecycle.has_room_for_a_write() {
            return Err(Refusal::unavailable("Too many unfinished requests"));
        }
        exchange.write.iter().for_each(|write| write.start(has_timeout));
        Ok(())
    }
}
