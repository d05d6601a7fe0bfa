//! One destination's deliveries. Lanes share nothing, so none can hold up another.
//!
//! A lane keeps its slots full, and talks to the store while they run. Nothing is spawned, so
//! dropping it ends all of its work.

use std::collections::VecDeque;
use std::future::{pending, ready};
use std::mem::take;

use futures_util::StreamExt;
use futures_util::future::{Fuse, FusedFuture, FutureExt};
use futures_util::stream::FuturesUnordered;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use super::exchange::Progress;
use super::publish::{Finished, Leased};
use super::queue::Queue;
use super::sink::ErasedSink;
use super::{OutboxStore, RelayError, Shared};
use crate::Signal;
use crate::telemetry::contain;

pub(super) struct Lane {
    pub(super) name: String,
    pub(super) queue: Box<dyn Queue>,
    pub(super) sink: Box<dyn ErasedSink>,
    concurrency: usize,
    /// Keeps to that when a drain works beside a running relay.
    pub(super) slots: Semaphore,
}

impl Lane {
    pub(super) fn new(
        name: String,
        queue: Box<dyn Queue>,
        sink: Box<dyn ErasedSink>,
        concurrency: usize,
    ) -> Self {
        Self { name, queue, sink, concurrency, slots: Semaphore::new(concurrency) }
    }
}

/// For how long a lane takes new rows, unless it is told to stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shift {
    OneBatch,
    Endless,
}

impl<S: OutboxStore> Shared<S> {
    /// Gives the number of rows delivered.
    pub(super) async fn work(
        &self,
        lane: &Lane,
        shift: Shift,
        caller: &Signal,
    ) -> Result<usize, RelayError> {
        let is_endless = shift == Shift::Endless;
        let mut wakeups = lane.queue.wakeups().fuse();
        let (mut waiting, mut running) = (VecDeque::<Leased>::new(), FuturesUnordered::new());
        let (mut finished, mut unrecorded) = (Vec::new(), Vec::<Finished>::new());
        let mut exchange = Box::pin(Fuse::terminated());
        let (mut may_be_due, mut is_failing) = (true, false);
        let mut next_poll = Instant::now() + self.policy.poll_interval;
        let mut outcome = Ok(0);
        loop {
            let is_halted = self.is_halted(caller);
            while let Some(row) = waiting
                .pop_front_if(|row| running.len() < lane.concurrency || is_halted || row.is_stale())
            {
                running.push(self.deliver(lane, row, caller));
            }
            let has_room = waiting.is_empty() && running.len() < lane.concurrency;
            let leases = may_be_due && has_room && !is_failing && !is_halted;
            let is_free = exchange.is_terminated();
            let has_business = leases || !finished.is_empty();
            if is_free && !has_business && running.is_empty() && (is_halted || !is_endless) {
                return outcome;
            }

            // In this order, results that are ready together share one write.
            tokio::select! {
                biased;
                Some(result) = running.next() => {
                    finished.push(result);
                    may_be_due |= is_endless && lane.queue.is_ordered();
                }
                (progress, results) = &mut exchange, if !is_free => match progress {
                    Ok(Progress { delivered, rows, is_full, has_more }) => {
                        may_be_due |= if is_endless { is_full || has_more } else { has_more && rows.is_empty() };
                        waiting.extend(rows);
                        outcome = outcome.map(|count: usize| count.saturating_add(delivered));
                    }
                    // Results are written again, or their keys would wait out the lease.
                    Err(error) if is_endless => {
                        log_failure(lane, &error);
                        unrecorded.extend(results);
                        (is_failing, next_poll) = (true, Instant::now() + self.policy.poll_interval);
                    }
                    Err(error) => outcome = outcome.and(Err(error)),
                },
                () = ready(()), if is_free && has_business => {
                    let mut results = take(&mut finished);
                    let visit = async move { (self.exchange(lane, &mut results, leases).await, results) };
                    exchange.set(visit.fuse());
                    may_be_due &= !leases;
                }
                Some(()) = wakeups.next(), if is_endless && !may_be_due => may_be_due = true,
                () = sleep_until(next_poll), if is_endless => {
                    (may_be_due, is_failing) = (true, false);
                    let leased = unrecorded.drain(..).filter(|result| Instant::now() < result.expiry);
                    finished.extend(leased.map(|result| Finished { is_repeat: true, ..result }));
                    next_poll = Instant::now() + self.policy.poll_interval;
                }
                () = until_stale(waiting.front()) => {}
                () = self.halted(caller), if !is_halted => {}
            }
        }
    }

    pub(super) fn is_halted(&self, caller: &Signal) -> bool {
        self.stop.is_cancelled() || caller.is_cancelled()
    }

    pub(super) async fn halted(&self, caller: &Signal) {
        tokio::select! {
            () = self.stop.cancelled() => {}
            () = caller.cancelled() => {}
        }
    }
}

async fn until_stale(row: Option<&Leased>) {
    match row {
        Some(row) => sleep_until(row.start_by).await,
        None => pending().await,
    }
}

fn log_failure(lane: &Lane, error: &(dyn std::error::Error + 'static)) {
    contain(|| tracing::warn!(destination = lane.name, error, "outbox drain failed"));
}
