use std::collections::HashSet;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::failure::LONGEST_WAIT;
use super::lane::Lane;
use super::queue::{Addressed, Queue};
use super::sink::ErasedSink;
use super::{Backoff, FailureClass, OutboxStore, Relay, Shared, Sink};
use crate::sources::Sources;
use crate::text::is_label;
use crate::{Prune, SetupError, Signal, Timestamp};

/// With the default backoff at its luckiest, these take three days.
pub(super) const DEFAULT_ATTEMPTS: u32 = 160;

type Classify = dyn Fn(&(dyn Error + 'static)) -> FailureClass + Send + Sync;
type RetryAt = dyn Fn(u32, Timestamp) -> Option<Timestamp> + Send + Sync;

/// Everything that a relay was told at construction.
pub(super) struct Policy {
    pub(super) batch_size: usize,
    pub(super) lease: Duration,
    pub(super) max_attempts: u32,
    pub(super) max_retry_delay: Duration,
    pub(super) poll_interval: Duration,
    pub(super) retention: Duration,
    pub(super) classify: Box<Classify>,
    pub(super) retry_at: Box<RetryAt>,
    pub(super) sources: Sources,
}

/// A lane, before the relay's concurrency is known.
pub(super) struct Planned {
    pub(super) name: String,
    pub(super) queue: Box<dyn Queue>,
    pub(super) sink: Box<dyn ErasedSink>,
    pub(super) most_at_once: usize,
}

/// The options of a [`Relay`], which [`build`](Self::build) checks.
#[must_use = "call `build`"]
pub struct RelayBuilder<S> {
    pub(super) store: Arc<S>,
    pub(super) lanes: Vec<Planned>,
    pub(super) mistake: Option<SetupError>,
    policy: Policy,
    concurrency: Option<usize>,
    shortest_delay: Duration,
}

impl<S> fmt::Debug for RelayBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.lanes.iter().map(|lane| &lane.name);
        f.debug_tuple("RelayBuilder").field(&Vec::from_iter(names)).finish()
    }
}

impl<S: OutboxStore> RelayBuilder<S> {
    pub(super) fn new(store: S) -> Self {
        let policy = Policy {
            batch_size: 64,
            lease: Duration::from_secs(60),
            max_attempts: DEFAULT_ATTEMPTS,
            max_retry_delay: Duration::ZERO,
            poll_interval: Duration::from_secs(1),
            retention: Prune::published().age(),
            classify: Box::new(|_| FailureClass::Unavailable),
            retry_at: Box::new(|_, _| None),
            sources: Sources::default(),
        };
        Self {
            store: Arc::new(store),
            lanes: Vec::new(),
            mistake: None,
            policy,
            concurrency: None,
            shortest_delay: Duration::ZERO,
        }
        .with_backoff(Backoff::default())
    }

    /// Sends the messages for `destination` to `sink`. At most 64 sinks.
    pub fn with_sink(mut self, destination: impl Into<String>, sink: impl Sink) -> Self {
        let name = destination.into();
        let queue = Box::new(Addressed { store: self.store.clone(), destination: name.clone() });
        self.lanes.push(Planned { name, queue, sink: Box::new(sink), most_at_once: usize::MAX });
        self
    }

    /// The most rows that a destination leases at a time: 1 to 64. Default 64.
    pub fn with_batch_size(mut self, rows: usize) -> Self {
        self.policy.batch_size = rows;
        self
    }

    /// The most deliveries at once to each destination: 1 to the batch size. Default 16, or the
    /// batch size if less.
    pub fn with_concurrency(mut self, deliveries: usize) -> Self {
        self.concurrency = Some(deliveries);
        self
    }

    /// How long the relay owns the rows that it takes: 1 ms to 60 s. Default 60 s.
    pub fn with_lease(mut self, lease: Duration) -> Self {
        self.policy.lease = lease;
        self
    }

    /// The attempts after which a row is terminal: 1 to 10,000. Default 160.
    pub fn with_max_attempts(mut self, attempts: u32) -> Self {
        self.policy.max_attempts = attempts;
        self
    }

    /// How long an idle [`Relay::run`] sleeps, unless a local commit wakes it. Default 1 s.
    pub fn with_poll_interval(mut self, interval: Duration) -> Self {
        self.policy.poll_interval = interval;
        self
    }

    /// How long a running relay keeps what has been delivered, and so how far back a live feed can
    /// resume. Default 7 days; `Duration::MAX` keeps everything.
    pub fn with_retention(mut self, age: Duration) -> Self {
        self.policy.retention = age;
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

    /// Checks the options. It starts no task, timer or connection. Fails if an option is out of its
    /// range, or if the name of a sink or a subscription is invalid or repeated.
    pub fn build(self) -> Result<Relay<S>, SetupError> {
        const MILLISECOND: Duration = Duration::from_millis(1);
        let Self { store, lanes, mistake, mut policy, concurrency, shortest_delay } = self;
        mistake.map_or(Ok(()), Err)?;
        let concurrency = concurrency.unwrap_or(policy.batch_size.min(16));

        let bounded = |rule| SetupError::new("relay", "bounded policy required").by(rule);
        bounded("the batch size is 1 to 64").unless((1..=64).contains(&policy.batch_size))?;
        bounded("the concurrency is 1 to 64").unless((1..=64).contains(&concurrency))?;
        bounded("the lease is 1 ms to 60 s")
            .unless((MILLISECOND..=Duration::from_secs(60)).contains(&policy.lease))?;
        bounded("the attempts are 1 to 10,000")
            .unless((1..=10_000).contains(&policy.max_attempts))?;
        bounded("retry delays are 1 ms to 24 h, the shortest first").unless(
            (MILLISECOND..=policy.max_retry_delay).contains(&shortest_delay)
                && policy.max_retry_delay <= LONGEST_WAIT,
        )?;
        bounded("the poll interval is at least 1 ms")
            .unless(policy.poll_interval >= MILLISECOND)?;
        // Any longer could overflow an `Instant`.
        policy.poll_interval = policy.poll_interval.min(365 * LONGEST_WAIT);

        let composed =
            |rule| SetupError::new("relay", "explicit valid composition required").by(rule);
        composed("the concurrency is at most the batch size")
            .unless(concurrency <= policy.batch_size)?;
        let sinks = lanes.iter().filter(|lane| !lane.queue.is_ordered());
        composed("there are at most 64 sinks").unless(sinks.count() <= 64)?;

        let registered = |rule| SetupError::new("relay", "invalid sink registry").by(rule);
        // A subscription may have the name of the sink that it is taking over from.
        let names = lanes.iter().map(|lane| (&lane.name, lane.queue.is_ordered()));
        registered("a destination has one sink, and a name one subscription")
            .unless(HashSet::<_>::from_iter(names).len() == lanes.len())?;
        registered("a destination is 1 to 256 bytes, and not blank")
            .unless(lanes.iter().all(|lane| is_label(&lane.name)))?;

        let lanes = lanes.into_iter().map(|Planned { name, queue, sink, most_at_once }| {
            Lane::new(name, queue, sink, concurrency.min(most_at_once))
        });
        Ok(Relay(Arc::new(Shared {
            store,
            lanes: lanes.collect(),
            policy,
            service: Default::default(),
            draining: Default::default(),
            running: Default::default(),
            stop: Signal::new(),
            lost_leases: Default::default(),
        })))
    }
}
