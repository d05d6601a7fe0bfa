//! What the cases are written in.

use std::fmt::Debug;
use std::sync::Arc;

use super::probe::{Probe, Refusal, STANDARD, Script};
use super::spy::{Call, Log, Spy, Tamper};
use super::{ConformanceError, Fixture, Inspection};
use crate::testing::{FaultController, lock};
use crate::{Actor, CommandError, Envelope, Executor, FailureKind, Idempotency, Signal};

pub(super) type Checked<T = ()> = Result<T, ConformanceError>;

/// The result of an execution, reduced to what can be compared.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Seen {
    /// The value, what became of the key, and the correlation id.
    Answer(String, Idempotency, String),
    Failure(FailureKind),
    Refusal,
}

impl Seen {
    pub(super) fn answer(idempotency: Idempotency, correlation_id: &str) -> Self {
        Self::Answer("one".to_owned(), idempotency, correlation_id.to_owned())
    }
}

pub(super) fn expect<T: PartialEq + Debug>(
    invariant: &'static str,
    found: T,
    expected: T,
) -> Checked {
    if found == expected {
        Ok(())
    } else {
        Err(ConformanceError::new(invariant, format!("expected {expected:?}, found {found:?}")))
    }
}

pub(super) fn keyless(correlation_id: &str) -> Envelope {
    Envelope::new(Actor::system("conformance"), correlation_id)
}

pub(super) fn keyed(correlation_id: &str) -> Envelope {
    keyless(correlation_id).with_key("conformance-key-0001")
}

pub(super) struct Harness<F: Fixture> {
    pub(super) fixture: F,
    pub(super) executor: Executor<Spy<F::Store>>,
    pub(super) faults: FaultController,
    pub(super) log: Arc<Log>,
}

impl<F: Fixture> Harness<F> {
    pub(super) fn new(fixture: F) -> Self {
        let log = Arc::<Log>::default();
        let mut executor = Executor::new(Spy { inner: fixture.store(), log: log.clone() });
        Self { faults: FaultController::attach(&mut executor), fixture, executor, log }
    }

    pub(super) async fn send<const VARIANT: u8>(
        &self,
        envelope: Envelope,
        script: Script,
        signal: Signal,
    ) -> Seen {
        *lock(&self.log.signal) = signal.clone();
        let probe = Probe::<F, VARIANT> { fixture: &self.fixture, log: &self.log };
        match self.executor.execute_with_signal(&probe, envelope, script, &signal).await {
            Ok(done) => Seen::Answer(
                done.value().clone(),
                done.idempotency(),
                done.correlation_id().to_owned(),
            ),
            Err(CommandError::Failure(failure)) => Seen::Failure(failure.kind()),
            Err(CommandError::Handler(Refusal)) => Seen::Refusal,
        }
    }

    /// Sends `script` as the original request.
    pub(super) async fn first<const VARIANT: u8>(&self, script: impl Into<Script>) -> Seen {
        self.send::<VARIANT>(keyed("original"), script.into(), Signal::new()).await
    }

    /// Sends the default request again, under another correlation id.
    pub(super) async fn retry(&self) -> Seen {
        self.send::<STANDARD>(keyed("retry"), Script::default(), Signal::new()).await
    }

    /// Sends the default request while the store misbehaves.
    pub(super) async fn tampered<const VARIANT: u8>(&self, tamper: Tamper) -> Seen {
        *lock(&self.log.tamper) = Some(tamper);
        let seen = self.first::<VARIANT>(Script::default()).await;
        *lock(&self.log.tamper) = None;
        seen
    }

    pub(super) fn take_calls(&self) -> Vec<Call> {
        self.log.calls.send_replace(Vec::new())
    }

    pub(super) fn count(&self, call: Call) -> usize {
        self.log.calls.borrow().iter().filter(|logged| **logged == call).count()
    }

    pub(super) async fn wait_for(&self, call: Call, times: usize) {
        let has_happened =
            |calls: &Vec<Call>| calls.iter().filter(|logged| **logged == call).count() >= times;
        // The sender is a field of `self`, so the channel cannot close.
        let _ = self.log.calls.subscribe().wait_for(has_happened).await;
    }

    pub(super) async fn inspect(&self) -> Checked<Inspection> {
        self.fixture
            .inspect()
            .await
            .map_err(|failure| ConformanceError::new("fixture inspection", failure))
    }

    /// Checks that an execution failed with `kind` and left nothing.
    pub(super) async fn expect_undone(
        &self,
        invariant: &'static str,
        seen: Seen,
        kind: FailureKind,
    ) -> Checked {
        expect(invariant, self.inspect().await?, Inspection::default())?;
        expect(invariant, seen, Seen::Failure(kind))
    }

    /// Checks for the value, one complete receipt, and `records` rows of each kind with its id.
    pub(super) async fn expect_applied(&self, invariant: &'static str, records: usize) -> Checked {
        let Inspection { value, receipts, audit, outbox } = self.inspect().await?;
        let responses = receipts
            .iter()
            .map(|receipt| receipt.completed_at.and(receipt.response_json.as_deref()));
        expect(
            invariant,
            (value.as_deref(), responses.collect()),
            (Some("one"), vec![Some("\"one\"")]),
        )?;
        let ids: Vec<_> =
            receipts.iter().flat_map(|receipt| vec![receipt.id.clone(); records]).collect();
        expect(invariant, (&audit, &outbox), (&ids, &ids))
    }

    /// Checks that the key is free: a retry executes, under its own correlation id.
    pub(super) async fn expect_recovery(&self, invariant: &'static str) -> Checked {
        expect(invariant, self.retry().await, Seen::answer(Idempotency::Claimed, "retry"))?;
        self.expect_applied(invariant, 1).await
    }
}
