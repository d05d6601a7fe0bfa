//! Delivers the outbox rows that commands committed: at least once, and in no set order.
//!
//! A [`Relay`] leases a batch of due rows, hands each to the [`Sink`] that its destination names,
//! and records the result. A row's id and dedupe key never change, so receivers can drop repeats.

mod backoff;
mod builder;
mod drain;
mod port;
mod publish;
mod sink;
mod sinks;
mod spans;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Mutex;
use tokio::time::sleep;

pub use self::backoff::Backoff;
use self::builder::Policy;
pub use self::builder::RelayBuilder;
use self::drain::Drained;
pub use self::port::{Disposition, Lease, LeasedRow, OutboxStore, Settlement};
pub use self::sink::{Acceptance, Delivery, FailureClass, Sink};
#[cfg(feature = "nats")]
pub use self::sinks::nats::NatsSink;
#[cfg(feature = "webhook")]
pub use self::sinks::webhook::WebhookSink;
use crate::telemetry::contain;
use crate::{Failure, Signal};

/// Drains one store's outbox into its sinks. Clones are handles to the same relay.
///
/// Building one starts nothing. Call [`start`](Self::start), or [`drain_once`](Self::drain_once)
/// on a schedule of your own, and await [`stop`](Self::stop) at shutdown.
pub struct Relay<S>(Arc<Shared<S>>);

struct Shared<S> {
    store: S,
    policy: Policy,
    /// Held for the length of a drain. It is fair, so drains run in the order they asked.
    turn: Mutex<()>,
    stop: Signal,
    lost_leases: AtomicU64,
}

impl<S: OutboxStore> Relay<S> {
    /// Begins a relay on `store`, with defaults that only lack the sinks.
    pub fn builder(store: S) -> RelayBuilder<S> {
        RelayBuilder::new(store)
    }

    /// Spawns [`run`](Self::run) on the current Tokio runtime.
    pub fn start(&self) {
        let relay = self.clone();
        tokio::spawn(async move { relay.run().await });
    }

    /// Drains until idle, sleeps until a local commit or the next poll, and repeats until
    /// [`stop`](Self::stop). A drain that fails is logged, and tried again at the next poll.
    pub async fn run(&self) {
        let Shared { store, policy, stop, .. } = &*self.0;
        while !stop.is_cancelled() {
            let healthy = match self.0.drain(stop).await {
                Ok(Drained { claimed, .. }) if claimed == policy.batch_size => continue,
                Ok(_) => true,
                Err(error) => {
                    contain(|| {
                        tracing::warn!(
                            error = &error as &dyn std::error::Error,
                            "outbox drain failed"
                        )
                    });
                    false
                }
            };
            tokio::select! {
                () = stop.cancelled() => {}
                () = sleep(policy.poll_interval) => {}
                () = store.rows_due(), if healthy => {}
            }
        }
    }

    /// Leases and delivers one batch, and gives the number of rows marked published.
    ///
    /// Drains of one relay run one after another. Dropping the future is a crash for its rows,
    /// which return when their lease ends. A failing sink does not fail the drain; a failing
    /// store does.
    pub async fn drain_once(&self) -> Result<usize, RelayError> {
        self.drain_once_with_signal(&Signal::new()).await
    }

    /// Like [`drain_once`](Self::drain_once), but once `signal` is cancelled it signals the
    /// running sinks and hands back the rows that have not reached theirs.
    pub async fn drain_once_with_signal(&self, signal: &Signal) -> Result<usize, RelayError> {
        Ok(self.0.drain(signal).await?.published)
    }

    /// Stops for good: blocks new claims, signals running sinks, and waits for every drain.
    ///
    /// The call itself stops the relay, even if the future is dropped.
    pub fn stop(&self) -> impl Future<Output = ()> + Send + use<S> {
        self.0.stop.cancel();
        let relay = self.clone();
        async move { drop(relay.0.turn.lock().await) }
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
        f.debug_struct("Relay").field("policy", &self.0.policy).finish_non_exhaustive()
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
