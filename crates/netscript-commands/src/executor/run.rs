//! The steps of one command, from begin to commit.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures_util::FutureExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::replay::{replay, replay_respelled, undecodable};
use super::{Executed, Executor, Idempotency, check_signal};
use crate::command::{Identity, Rows};
use crate::limit::unencodable;
use crate::store::{
    Claim, Completion, ReceiptClaim, Store, StoredReceipt, Transaction, TransactionOptions,
};
use crate::{
    CanonicalJson, CodecPhase, Command, CommandError, Execution, Failure, FailureKind, Handle,
    StorePhase,
};

/// A point at which the test kit can inject a fault. Without the kit, it is no code at all.
macro_rules! reach {
    ($executor:expr, $boundary:ident) => {
        #[cfg(feature = "testing")]
        if let Some(faults) = &$executor.faults {
            faults.reach(crate::testing::Boundary::$boundary)?;
        }
    };
}

type Outcome<C> = Result<Executed<<C as Command>::Output>, CommandError<<C as Command>::Error>>;

/// An open transaction and how far its command has come.
pub(super) struct Run<'a, S: Store> {
    executor: &'a Executor<S>,
    tx: S::Transaction,
    execution: Execution,
    phase: StorePhase,
}

impl<'a, S: Store> Run<'a, S> {
    pub(super) async fn transact<C: Handle<S>>(
        executor: &'a Executor<S>,
        options: TransactionOptions,
        identity: Identity,
        mut execution: Execution,
        command: &C,
        input: C::Input,
    ) -> Outcome<C> {
        check_signal(execution.signal())?;
        reach!(executor, BeforeTransaction);
        let candidate_id = execution.new_id()?;
        let claim = receipt_claim::<C>(identity, &candidate_id, &execution)?;

        let begin = timeout(TransactionOptions::TIMEOUT, executor.store.begin(options));
        let tx = begin.await.map_err(|_| timed_out(StorePhase::Begin, true))??;
        // Counted from here, so that time spent queueing is not taken from the handler.
        let deadline = Instant::now() + TransactionOptions::TIMEOUT;

        let mut run = Self { executor, tx, execution, phase: StorePhase::Claim };
        let mut differing = None;
        let steps = run.steps(claim.as_ref(), candidate_id, command, input, &mut differing);
        let steps = AssertUnwindSafe(steps).catch_unwind();
        // On a timeout the transaction is dropped: a rollback would queue behind a stuck statement.
        let Ok(outcome) = timeout_at(deadline, steps).await else {
            return Err(timed_out(run.phase, true).into());
        };
        let executed = match outcome {
            Ok(Ok(executed)) => executed,
            Ok(Err(error)) => {
                let execution = run.roll_back(deadline).await;
                // Trying other spellings takes a while, which no other writer should wait for.
                let Some(((receipt, input), claim)) = differing.zip(claim) else {
                    return Err(error);
                };
                return Ok(replay_respelled(
                    receipt,
                    &claim,
                    command,
                    execution.envelope(),
                    &input,
                )?);
            }
            Err(panic) => {
                run.roll_back(deadline).await;
                resume_unwind(panic)
            }
        };

        // Only a key makes it safe to retry a commit whose outcome is unknown.
        let commit = timeout_at(deadline, run.tx.commit());
        commit.await.map_err(|_| timed_out(StorePhase::Commit, claim.is_some()))??;
        reach!(executor, AfterCommitBeforeReturn);
        Ok(executed)
    }

    async fn roll_back(self, deadline: Instant) -> Execution {
        // A rollback that runs out of time drops the transaction, which ends it too.
        let _ = timeout_at(deadline, self.tx.rollback()).await;
        self.execution
    }

    async fn steps<C: Handle<S>>(
        &mut self,
        claim: Option<&ReceiptClaim>,
        candidate_id: String,
        command: &C,
        input: C::Input,
        differing: &mut Option<(StoredReceipt, C::Input)>,
    ) -> Outcome<C> {
        self.enter(StorePhase::Claim)?;
        let Some(claim) = claim else {
            return self.apply(candidate_id, Idempotency::NotRequested, command, input).await;
        };
        let answer = self.tx.claim_receipt(claim).await?;
        check_signal(self.execution.signal())?;
        match answer {
            Claim::Execute { receipt_id } => {
                reach!(self.executor, AfterClaim);
                self.apply(receipt_id, Idempotency::Claimed, command, input).await
            }
            Claim::Replay(receipt) => Ok(replay(receipt, claim)?),
            Claim::Differs(receipt) => {
                *differing = Some((receipt, input));
                Err(FailureKind::IdempotencyKeyReuse.into())
            }
            Claim::Mismatch => Err(FailureKind::IdempotencyKeyReuse.into()),
            Claim::Busy { retry_after_ms } => {
                Err(FailureKind::InProgress { retry_after_ms }.into())
            }
        }
    }

    async fn apply<C: Handle<S>>(
        &mut self,
        execution_id: String,
        idempotency: Idempotency,
        command: &C,
        input: C::Input,
    ) -> Outcome<C> {
        self.enter(StorePhase::Business)?;
        let output = command.handle(self.tx.connection(), &mut self.execution, input).await?;
        reach!(self.executor, AfterHandler);
        check_signal(self.execution.signal())?;

        let Rows { audit, outbox, events } = self.execution.take_rows(&execution_id)?;
        let records = (audit.len(), outbox.len() + events.len());
        let response = CanonicalJson::encode(&output)
            .map_err(|error| unencodable(CodecPhase::ResponseEncode, error))?;
        let value = response.decode().map_err(undecodable)?;
        let completed_at = self.execution.now()?;

        self.enter(StorePhase::Flush)?;
        self.tx.append_audit(audit).await?;
        reach!(self.executor, AfterAudit);
        self.enter(StorePhase::Flush)?;
        if let Some(owner) = self.executor.store.owner(self.execution.envelope().service.as_deref())
        {
            self.tx.set_owner(owner);
        }
        self.tx.append_outbox(outbox).await?;
        if !events.is_empty() {
            self.tx.append_events(events).await?;
        }
        reach!(self.executor, AfterOutbox);
        if idempotency == Idempotency::Claimed {
            self.enter(StorePhase::Complete)?;
            let completion = Completion {
                receipt_id: execution_id,
                response_json: response.into_string(),
                completed_at,
            };
            self.tx.complete_receipt(completion).await?;
            reach!(self.executor, AfterReceiptComplete);
        }
        self.enter(StorePhase::Commit)?;
        let correlation_id = self.execution.envelope().correlation_id().to_owned();
        Ok(Executed { value, idempotency, correlation_id, records })
    }

    /// Moves on to `phase`, unless the caller has cancelled.
    fn enter(&mut self, phase: StorePhase) -> Result<(), Failure> {
        self.phase = phase;
        check_signal(self.execution.signal())
    }
}

fn receipt_claim<C: Command>(
    identity: Identity,
    id: &str,
    execution: &Execution,
) -> Result<Option<ReceiptClaim>, Failure> {
    let created_at = execution.now()?;
    let envelope = execution.envelope();
    Ok(identity.key_hash.map(|key_hash| ReceiptClaim {
        id: id.to_owned(),
        scope: identity.scope,
        command_name: C::DEFINITION.name().to_owned(),
        command_version: C::DEFINITION.version().into(),
        key_hash,
        request_hash: identity.request_hash,
        actor_kind: envelope.actor().kind().to_owned(),
        actor_subject: envelope.actor().subject().to_owned(),
        correlation_id: envelope.correlation_id().to_owned(),
        created_at,
    }))
}

fn timed_out(phase: StorePhase, retryable: bool) -> Failure {
    Failure::store(phase, retryable).caused_by("the transaction timed out")
}
