//! Delivers what commands committed, at least once.
//!
//! A [`Relay`] hands each event to the subscriptions of its topic, in order for each key, and each
//! message to the [`Sink`] that its destination names, in no set order. Ids and dedupe keys never
//! change, so receivers can drop repeats.

mod backoff;
mod builder;
mod exchange;
mod failure;
#[cfg(feature = "nats")]
mod jetstream;
mod lane;
mod port;
mod publish;
#[cfg_attr(
    not(any(feature = "sqlite", feature = "postgres")),
    allow(dead_code, reason = "subscriptions need a database")
)]
pub(crate) mod queue;
mod sink;
mod spans;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod subscription;
#[cfg(feature = "webhook")]
mod webhook;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;

pub use self::backoff::Backoff;
use self::builder::Policy;
pub use self::builder::RelayBuilder;
pub use self::failure::FailureClass;
#[cfg(feature = "nats")]
pub use self::jetstream::NatsSink;
#[cfg(all(feature = "nats", any(feature = "sqlite", feature = "postgres")))]
pub use self::jetstream::NatsSource;
use self::lane::{Lane, Shift};
pub use self::port::{Disposition, Lease, LeasedRow, OutboxStore, Recipient, Settlement};
pub use self::sink::{Acceptance, Delivery, Sink};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use self::subscription::Subscription;
#[cfg(feature = "webhook")]
pub use self::webhook::{ReceiveError, WebhookReceiver, WebhookSink};
use crate::telemetry::contain;
use crate::{Failure, Signal, Timestamp};

/// Delivers one store's events and messages. Clones are handles to the same relay.
///
/// Building one starts nothing. Call [`start`](Self::start), or [`drain_once`](Self::drain_once)
/// on a schedule of your own, and await [`stop`](Self::stop) at shutdown.
pub struct Relay<S>(Arc<Shared<S>>);

struct Shared<S> {
    store: Arc<S>,
    lanes: Vec<Lane>,
    policy: Policy,
    service: OnceLock<String>,
    /// Held for the length of a drain. It is fair, so drains run in the order they asked.
    draining: Mutex<()>,
    running: Mutex<()>,
    stop: Signal,
    lost_leases: AtomicU64,
}

impl<S: OutboxStore> Shared<S> {
    fn service(&self) -> Option<&str> {
        self.service.get().map(String::as_str)
    }

    async fn register(&self) -> Result<(), Failure> {
        for lane in &self.lanes {
            lane.queue.register(self.service()).await?;
        }
        Ok(())
    }

    async fn tidy(&self) -> Result<(), Failure> {
        // Or events could be pruned from under a subscription that is just starting.
        self.register().await?;
        let names: Vec<_> = self.lanes.iter().map(|lane| &*lane.name).collect();
        let now = self.policy.sources.now();
        let cutoff = now.and_then(|now| now.checked_sub(self.policy.retention));
        self.store.tidy(self.service(), &names, cutoff.unwrap_or(Timestamp::UNIX_EPOCH)).await
    }

    async fn keep_tidy(&self) {
        let retention = self.policy.retention;
        loop {
            if let Err(error) = self.tidy().await {
                let error = &error as &dyn std::error::Error;
                contain(|| tracing::warn!(error, "outbox pruning failed"));
            }
            sleep(retention.clamp(Duration::from_secs(1), Duration::from_secs(60))).await;
        }
    }
}

impl<S: OutboxStore> Relay<S> {
    /// Begins a relay on `store`, with defaults that only lack the sinks.
    pub fn builder(store: S) -> RelayBuilder<S> {
        RelayBuilder::new(store)
    }

    /// Makes this the relay of the service `name`, as `with_relay` does. It then leaves the rows of
    /// other services alone. The first name stays.
    pub fn join_service(&self, name: &str) {
        self.0.store.join_service(self.0.service.get_or_init(|| name.to_owned()));
    }

    /// Records the subscriptions without delivering, so that events wait for them from now on and
    /// count in the backlog. A relay does this by itself before it delivers. Fails if the store does.
    pub async fn register(&self) -> Result<(), Failure> {
        self.0.register().await
    }

    /// The store that it drains.
    pub fn store(&self) -> &S {
        &self.0.store
    }

    /// Spawns [`run`](Self::run) on the current Tokio runtime.
    pub fn start(&self) {
        let relay = self.clone();
        tokio::spawn(async move { relay.run().await });
    }

    /// Delivers and prunes until [`stop`](Self::stop). An idle destination sleeps until a local
    /// commit or the next poll. A failure of the store is logged, and tried again at the next poll.
    pub async fn run(&self) {
        let _running = self.0.running.lock().await;
        let mut lanes = JoinSet::new();
        for index in 0..self.0.lanes.len() {
            let shared = self.0.clone();
            lanes.spawn(async move {
                let lane = &shared.lanes[index];
                tokio::select! {
                    biased;
                    _ = shared.work(lane, Shift::Endless, &shared.stop) => {}
                    () = lane.queue.import(shared.service()) => {}
                }
            });
        }
        tokio::select! {
            biased;
            () = self.0.stop.cancelled() => {}
            () = self.0.keep_tidy() => {}
        }
        while lanes.join_next().await.is_some() {}
    }

    /// Leases and delivers one batch for each destination, and gives the number of rows delivered.
    ///
    /// Drains of one relay run one after another. Dropping the future is a crash for its rows,
    /// which return when their lease ends. A failing sink does not fail the drain; a failing
    /// store does.
    pub async fn drain_once(&self) -> Result<usize, RelayError> {
        self.drain_once_with_signal(&Signal::new()).await
    }

    /// Like [`drain_once`](Self::drain_once), but once `signal` is cancelled it signals the
    /// running sinks and hands back the rows that have not reached theirs. Fails if the store does.
    pub async fn drain_once_with_signal(&self, signal: &Signal) -> Result<usize, RelayError> {
        let _turn = self.0.draining.lock().await;
        let lanes = self.0.lanes.iter().map(|lane| self.0.work(lane, Shift::OneBatch, signal));
        join_all(lanes).await.into_iter().sum()
    }

    /// Stops for good: blocks new claims, signals running sinks, and waits for every drain.
    ///
    /// The call itself stops the relay, even if the future is dropped.
    pub fn stop(&self) -> impl Future<Output = ()> + Send + use<S> {
        self.0.stop.cancel();
        let relay = self.clone();
        async move {
            drop(relay.0.draining.lock().await);
            drop(relay.0.running.lock().await);
        }
    }

    /// How many results came too late to be recorded. If this grows, lengthen the lease.
    pub fn lost_leases(&self) -> u64 {
        self.0.lost_leases.load(Ordering::Relaxed)
    }
}

impl<S> Clone for Relay<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> fmt::Debug for Relay<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.lanes.iter().map(|lane| &lane.name);
        f.debug_tuple("Relay").field(&Vec::from_iter(names)).finish()
    }
}

/// Why a drain failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum RelayError {
    /// The store failed to claim or to settle.
    Store(Failure),
    /// The store returned too many rows, or rows of another lease.
    InvalidResponse,
    /// The clock gave a time that is out of range.
    InvalidClock,
    /// The id source gave a blank or oversized token.
    InvalidToken,
}

impl fmt::Display for RelayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = match self {
            Self::Store(_) => "the store failed",
            Self::InvalidResponse => "invalid_response",
            Self::InvalidClock => "invalid clock",
            Self::InvalidToken => "invalid lease generation",
        };
        write!(f, "[netscript.command.relay] {problem}")
    }
}

impl std::error::Error for RelayError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Store(failure) => Some(failure),
            _ => None,
        }
    }
}
