use std::collections::HashMap;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::sink::ErasedSink;
use super::{Backoff, FailureClass, OutboxStore, Relay, Shared, Sink};
use crate::sources::Sources;
use crate::text::is_label;
use crate::{SetupError, Signal, Timestamp};

type Classify = dyn Fn(&(dyn Error + 'static)) -> FailureClass + Send + Sync;
type RetryAt = dyn Fn(u32, Timestamp) -> Option<Timestamp> + Send + Sync;

/// Everything that a relay was told at construction.
pub(super) struct Policy {
    pub(super) batch_size: usize,
    pub(super) concurrency: usize,
    pub(super) lease: Duration,
    pub(super) max_attempts: u32,
    pub(super) max_retry_delay: Duration,
    pub(super) poll_interval: Duration,
    pub(super) sinks: HashMap<String, Box<dyn ErasedSink>>,
    pub(super) classify: Box<Classify>,
    pub(super) retry_at: Box<RetryAt>,
    pub(super) sources: Sources,
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy").field("sinks", &self.sinks.keys()).finish_non_exhaustive()
    }
}

/// The options of a [`Relay`], which [`build`](Self::build) checks.
#[derive(Debug)]
#[must_use = "call `build`"]
pub struct RelayBuilder<S> {
    store: S,
    policy: Policy,
    concurrency: Option<usize>,
    shortest_delay: Duration,
    repeats_a_sink: bool,
}

impl<S: OutboxStore> RelayBuilder<S> {
    pub(super) fn new(store: S) -> Self {
        let policy = Policy {
            batch_size: 64,
            concurrency: 16,
            lease: Duration::from_secs(60),
            max_attempts: 50,
            max_retry_delay: Duration::ZERO,
            poll_interval: Duration::from_secs(1),
            sinks: HashMap::new(),
            classify: Box::new(|_| FailureClass::Unavailable),
            retry_at: Box::new(|_, _| None),
            sources: Sources::default(),
        };
        Self {
            store,
            policy,
            concurrency: None,
            shortest_delay: Duration::ZERO,
            repeats_a_sink: false,
        }
        .with_backoff(Backoff::default())
    }

    /// Sends the messages for `destination` to `sink`. At most 64 sinks.
    pub fn with_sink(mut self, destination: impl Into<String>, sink: impl Sink) -> Self {
        self.repeats_a_sink |=
            self.policy.sinks.insert(destination.into(), Box::new(sink)).is_some();
        self
    }

    /// The most rows that one drain leases: 1 to 64. Default 64.
    pub fn with_batch_size(mut self, rows: usize) -> Self {
        self.policy.batch_size = rows;
        self
    }

    /// The most deliveries at once: 1 to the batch size. Default 16, or the batch size if less.
    pub fn with_concurrency(mut self, deliveries: usize) -> Self {
        self.concurrency = Some(deliveries);
        self
    }

    /// How long a drain owns its batch: 1 ms to 60 s. Default 60 s.
    pub fn with_lease(mut self, lease: Duration) -> Self {
        self.policy.lease = lease;
        self
    }

    /// The attempts after which a row is terminal: 1 to 10,000. Default 50.
    pub fn with_max_attempts(mut self, attempts: u32) -> Self {
        self.policy.max_attempts = attempts;
        self
    }

    /// How long an idle [`Relay::run`] sleeps, unless a local commit wakes it. Default 1 s.
    pub fn with_poll_interval(mut self, interval: Duration) -> Self {
        self.policy.poll_interval = interval;
        self
    }

    /// Retries by a stock policy, whose delays are 1 ms to 24 hours.
    pub fn with_backoff(self, backoff: Backoff) -> Self {
        let retry_at = move |attempt, now: Timestamp| now.checked_add(backoff.delay(attempt));
        Self { shortest_delay: backoff.first, ..self.with_retry_at(backoff.longest, retry_at) }
    }

    /// Retries by your own policy, which gets the failed attempt's number and the time.
    ///
    /// An answer that is not after that time and within `max_delay` (1 ms to 24 hours) makes the
    /// row terminal at once, as `misconfigured`.
    pub fn with_retry_at(
        mut self,
        max_delay: Duration,
        retry_at: impl Fn(u32, Timestamp) -> Option<Timestamp> + Send + Sync + 'static,
    ) -> Self {
        self.policy.retry_at = Box::new(retry_at);
        self.policy.max_retry_delay = max_delay;
        self.shortest_delay = max_delay;
        self
    }

    /// Names the class of a sink's error that has none. By default that is `unavailable`.
    pub fn with_classifier(
        mut self,
        classify: impl Fn(&(dyn Error + 'static)) -> FailureClass + Send + Sync + 'static,
    ) -> Self {
        self.policy.classify = Box::new(classify);
        self
    }

    /// Replaces the system clock, by which leases and retries are timed.
    pub fn with_clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.policy.sources.clock = Arc::new(clock);
        self
    }

    /// Replaces the source of claim tokens, each of which must be unique.
    pub fn with_ids(mut self, ids: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.policy.sources.ids = Arc::new(ids);
        self
    }

    /// Checks the options. It starts no task, timer or connection.
    pub fn build(self) -> Result<Relay<S>, SetupError> {
        const MILLISECOND: Duration = Duration::from_millis(1);
        let Self { store, mut policy, concurrency, shortest_delay, repeats_a_sink } = self;
        policy.concurrency = concurrency.unwrap_or(policy.concurrency.min(policy.batch_size));

        let bounded = |rule| SetupError::new("relay", "bounded policy required").by(rule);
        bounded("the batch size is 1 to 64").unless((1..=64).contains(&policy.batch_size))?;
        bounded("the concurrency is 1 to 64").unless((1..=64).contains(&policy.concurrency))?;
        bounded("the lease is 1 ms to 60 s")
            .unless((MILLISECOND..=Duration::from_secs(60)).contains(&policy.lease))?;
        bounded("the attempts are 1 to 10,000")
            .unless((1..=10_000).contains(&policy.max_attempts))?;
        bounded("retry delays are 1 ms to 24 h, the shortest first").unless(
            (MILLISECOND..=policy.max_retry_delay).contains(&shortest_delay)
                && policy.max_retry_delay <= Duration::from_secs(24 * 60 * 60),
        )?;
        bounded("the poll interval is at least 1 ms")
            .unless(policy.poll_interval >= MILLISECOND)?;

        let composed =
            |rule| SetupError::new("relay", "explicit valid composition required").by(rule);
        composed("the concurrency is at most the batch size")
            .unless(policy.concurrency <= policy.batch_size)?;
        composed("there are at most 64 sinks").unless(policy.sinks.len() <= 64)?;

        let registered = |rule| SetupError::new("relay", "invalid sink registry").by(rule);
        registered("a destination has one sink").unless(!repeats_a_sink)?;
        registered("a destination is 1 to 256 bytes, and not blank")
            .unless(policy.sinks.keys().all(|name| is_label(name)))?;

        Ok(Relay(Arc::new(Shared {
            store,
            policy,
            turn: Default::default(),
            stop: Signal::new(),
            lost_leases: Default::default(),
        })))
    }
}
