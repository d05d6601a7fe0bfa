//! Where a lane gets its rows: the outbox, or a subscription.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;

use super::{Lease, LeasedRow, OutboxStore, Recipient, Settlement};
use crate::store::EventRow;
use crate::{Failure, Timestamp};

pub(crate) trait Queue: Send + Sync {
    /// Records results, and then leases rows.
    fn exchange<'a>(&'a self, request: &'a Exchange) -> BoxFuture<'a, Result<Exchanged, Failure>>;

    fn wakeups(&self) -> BoxStream<'_, ()>;

    /// Whether a result can make another row due.
    fn is_ordered(&self) -> bool {
        false
    }

    /// Has the store keep rows for this queue from now on.
    fn register<'a>(&'a self, _service: Option<&'a str>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async { Ok(()) })
    }

    /// Runs for as long as the relay does, to bring rows in from elsewhere.
    fn import<'a>(&'a self, _service: Option<&'a str>) -> BoxFuture<'a, ()> {
        Box::pin(std::future::pending())
    }
}

/// Another service's events, which a subscription stores before it delivers them.
pub(crate) trait Remote: Send + Sync {
    /// Hands each event to the `importer` in order, and never ends.
    fn pull<'a>(&'a self, importer: Importer<'a>) -> BoxFuture<'a, ()>;
}

#[cfg_attr(not(feature = "nats"), allow(dead_code, reason = "JetStream is the only remote"))]
pub(crate) struct Importer<'a> {
    pub(crate) recipient: Recipient,
    pub(crate) skips_history: bool,
    /// Keeps an event, if the subscription has its topic.
    pub(crate) store: &'a (dyn Fn(EventRow) -> BoxFuture<'a, Result<(), Failure>> + Send + Sync),
}

pub(crate) struct Exchange {
    pub(crate) service: Option<String>,
    pub(crate) now: Timestamp,
    /// By the token of their lease.
    pub(crate) results: Vec<(String, Vec<Settlement>)>,
    pub(crate) lease: Option<Lease>,
}

#[derive(Default)]
pub(crate) struct Exchanged {
    /// The ids whose results were recorded.
    pub(crate) settled: Vec<String>,
    /// Each with its key.
    pub(crate) rows: Vec<(LeasedRow, Option<String>)>,
    /// Whether there may be more, although the lease is not full.
    pub(crate) has_more: bool,
}

/// The outbox rows that name one destination.
pub(super) struct Addressed<S> {
    pub(super) store: Arc<S>,
    pub(super) destination: String,
}

impl<S: OutboxStore> Queue for Addressed<S> {
    fn exchange<'a>(&'a self, request: &'a Exchange) -> BoxFuture<'a, Result<Exchanged, Failure>> {
        Box::pin(async move {
            let mut answer = Exchanged::default();
            for (token, settlements) in &request.results {
                answer.settled.extend(self.store.settle(token, request.now, settlements).await?);
            }
            if let Some(lease) = &request.lease {
                answer
                    .rows
                    .extend(self.store.claim(lease).await?.into_iter().map(|row| (row, None)));
            }
            Ok(answer)
        })
    }

    fn wakeups(&self) -> BoxStream<'_, ()> {
        self.store.rows_due(&self.destination).boxed()
    }
}
