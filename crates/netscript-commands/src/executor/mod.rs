//! Runs commands: one transaction each, and no retries.

mod replay;
mod run;
mod span;

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;

use self::run::Run;
use self::span::ExecuteSpan;
use crate::command::Identity;
use crate::sources::Sources;
use crate::store::{Store, TransactionOptions};
use crate::telemetry::in_span;
use crate::{
    Capability, CommandError, Envelope, Execution, Failure, FailureKind, Handle, RecordLimits,
    SetupError, Signal,
};

/// Runs commands on one store.
#[derive(Clone, Debug)]
pub struct Executor<S> {
    store: S,
    sources: Sources,
    limits: RecordLimits,
    claim_wait: Duration,
    pub(crate) is_relayed: bool,
    #[cfg(feature = "testing")]
    pub(crate) faults: Option<crate::testing::FaultController>,
}

impl<S: Store> Executor<S> {
    /// An executor with the system clock, UUIDs and the default limits.
    pub fn new(store: S) -> Self {
        let claim_wait = store.capabilities().default_claim_wait();
        Self {
            store,
            sources: Sources::default(),
            limits: RecordLimits::default(),
            claim_wait,
            is_relayed: false,
            #[cfg(feature = "testing")]
            faults: None,
        }
    }

    /// Replaces the system clock.
    #[must_use]
    pub fn with_clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.sources.clock = Arc::new(clock);
        self
    }

    /// Replaces the source of ids, each of which must be unique and 1 to 256 bytes long.
    #[must_use]
    pub fn with_ids(mut self, ids: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.sources.ids = Arc::new(ids);
        self
    }

    /// Tightens the limits on records.
    #[must_use]
    pub fn with_limits(mut self, limits: RecordLimits) -> Self {
        self.limits = limits;
        self
    }

    /// Sets how long a duplicate waits for the running command before it gets `in_progress`.
    ///
    /// The default on SQL stores is one second. Fails if the store cannot keep to `wait`.
    pub fn with_claim_wait(mut self, wait: Duration) -> Result<Self, SetupError> {
        self.store.capabilities().check_claim_wait(wait)?;
        self.claim_wait = wait;
        Ok(self)
    }

    /// The store that commands run on.
    pub fn store(&self) -> &S {
        &self.store
    }

    /// Runs `command` once for the envelope's key, or replays the first answer.
    ///
    /// An error is not remembered: the key can be used again. Dropping the future rolls back, and
    /// so does a panic, which then carries on. If the commit was under way, a retry with the same
    /// key finds out whether it happened. Fails with the handler's own error, or with a
    /// [`Failure`](crate::Failure) that says whether a retry can help.
    pub async fn execute<C: Handle<S>>(
        &self,
        command: &C,
        envelope: Envelope,
        input: C::Input,
    ) -> Result<Executed<C::Output>, CommandError<C::Error>> {
        self.execute_with_signal(command, envelope, input, &Signal::new()).await
    }

    /// Like [`execute`](Self::execute), but once `signal` is cancelled it rolls back at the next
    /// step and fails with `aborted`.
    pub async fn execute_with_signal<C: Handle<S>>(
        &self,
        command: &C,
        envelope: Envelope,
        input: C::Input,
        signal: &Signal,
    ) -> Result<Executed<C::Output>, CommandError<C::Error>> {
        let capabilities = self.store.capabilities();
        let mut span = ExecuteSpan::open(&C::DEFINITION, capabilities.provider());
        let (tracing_span, ending) = span.parts();
        let work = async {
            check_signal(signal)?;
            let isolation = C::DEFINITION.isolation();
            if isolation.is_some_and(|level| !capabilities.isolation_levels().contains(&level)) {
                return Err(FailureKind::UnsupportedCapability(Capability::Isolation).into());
            }
            let identity = Identity::of(command, &envelope, &input)?;
            ending.idempotency = Idempotency::for_key(identity.key_hash.is_some()).name();

            let execution = Execution::new(
                C::DEFINITION,
                envelope,
                signal.clone(),
                self.sources.clone(),
                self.limits,
            );
            let options = TransactionOptions {
                isolation,
                claim_wait: self.claim_wait,
                input_bytes: identity.input_bytes,
                is_relayed: self.is_relayed,
            };
            Run::transact(self, options, identity, execution, command, input).await
        };
        // Boxed, or every future around this one would carry its kilobytes too.
        match AssertUnwindSafe(in_span(tracing_span, Box::pin(work))).catch_unwind().await {
            Ok(result) => {
                span.close(&result);
                result
            }
            Err(panic) => {
                span.close_failed(None);
                resume_unwind(panic)
            }
        }
    }
}

fn check_signal(signal: &Signal) -> Result<(), Failure> {
    if signal.is_cancelled() { Err(FailureKind::Aborted.into()) } else { Ok(()) }
}

/// The answer of a command that committed, now or earlier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executed<T> {
    value: T,
    idempotency: Idempotency,
    correlation_id: String,
    /// The audit and outbox rows that this call wrote.
    records: (usize, usize),
}

impl<T> Executed<T> {
    /// The output as decoded from its stored text, so that a first answer and a replay agree.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// Takes the output.
    pub fn into_value(self) -> T {
        self.value
    }

    /// Whether the answer came from a receipt, with no handler run.
    pub fn is_replayed(&self) -> bool {
        self.idempotency == Idempotency::Replayed
    }

    /// What became of the key.
    pub fn idempotency(&self) -> Idempotency {
        self.idempotency
    }

    /// The correlation id of the request that took effect: on a replay, the first one's.
    pub fn correlation_id(&self) -> &str {
        &self.correlation_id
    }
}

/// What became of the key of a command that succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Idempotency {
    /// It was new: the handler ran and left a receipt.
    Claimed,
    /// There was none: the handler ran and left no receipt.
    NotRequested,
    /// It had a receipt.
    Replayed,
}

impl Idempotency {
    fn for_key(has_key: bool) -> Self {
        if has_key { Self::Claimed } else { Self::NotRequested }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Claimed => "claimed",
            Self::NotRequested => "not_requested",
            Self::Replayed => "replayed",
        }
    }
}
