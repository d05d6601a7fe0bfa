use tokio::time::timeout;

use super::harness::{Checked, Harness, Seen, expect, keyed, keyless};
use super::probe::{
    ALL_OPTIONAL, NO_AUDIT, NO_OUTBOX, RENAMED, SERIALIZABLE, STANDARD, Script, Twist, VERSION_TWO,
};
use super::spy::{Call, Tamper};
use super::{ConformanceError, Fixture, Inspection};
use crate::FailureKind::{
    self, Aborted, CodecFailure, IdempotencyKeyReuse, OptimisticConflict, ReceiptCorrupt,
};
use crate::Idempotency::{Claimed, NotRequested, Replayed};
use crate::store::{Provider, Receipt, Store, TransactionOptions};
use crate::testing::{Boundary, lock};
use crate::{Capability, CodecPhase, Signal, StorePhase};

const BAD_RECORD: FailureKind = CodecFailure(CodecPhase::SideRecord);
const INJECTED: FailureKind =
    FailureKind::StoreFailure { phase: StorePhase::Business, retryable: false };

#[derive(Clone, Copy)]
pub(super) enum Case {
    Fault(Boundary),
    LostAnswer,
    Namespaces,
    /// A receipt with this response and correlation id must give this failure.
    Corrupt(Option<&'static str>, &'static str, FailureKind),
    Cancellation,
    Errors,
    Policies,
    NoReentry,
    Busy,
    Isolation,
    FlushCancellation,
    ManyRecords,
    ConcurrentReplay,
    LeaderRollback,
}

pub(super) const CASES: [(&str, Case); 22] = [
    ("after_handler", Case::Fault(Boundary::AfterHandler)),
    ("before_transaction", Case::Fault(Boundary::BeforeTransaction)),
    ("after_claim", Case::Fault(Boundary::AfterClaim)),
    ("after_audit", Case::Fault(Boundary::AfterAudit)),
    ("after_outbox", Case::Fault(Boundary::AfterOutbox)),
    ("after_receipt_complete", Case::Fault(Boundary::AfterReceiptComplete)),
    ("after_commit_before_return", Case::LostAnswer),
    ("identity_replay_namespaces", Case::Namespaces),
    ("incomplete", Case::Corrupt(None, "original", ReceiptCorrupt)),
    ("noncanonical", Case::Corrupt(Some(" \"one\" "), "original", ReceiptCorrupt)),
    (
        "invalid_response",
        Case::Corrupt(Some("1"), "original", CodecFailure(CodecPhase::ResponseDecode)),
    ),
    ("invalid_metadata", Case::Corrupt(Some("\"one\""), "", ReceiptCorrupt)),
    ("cancellation_cas", Case::Cancellation),
    ("business_provider_failure", Case::Errors),
    ("policies_optional", Case::Policies),
    ("callback_reentry", Case::NoReentry),
    ("terminal_busy", Case::Busy),
    ("isolation_default", Case::Isolation),
    ("flush_cancellation", Case::FlushCancellation),
    ("many_records_codec", Case::ManyRecords),
    ("concurrent_replay", Case::ConcurrentReplay),
    ("leader_rollback_recovery", Case::LeaderRollback),
];

impl<F: Fixture> Harness<F> {
    pub(super) async fn run(&self, case: Case) -> Checked {
        expect("fresh fixture", self.inspect().await?, Inspection::default())?;
        match case {
            Case::Fault(boundary) => self.fault(boundary).await,
            Case::LostAnswer => self.lost_answer().await,
            Case::Namespaces => self.namespaces().await,
            Case::Corrupt(response, correlation_id, kind) => {
                self.corrupt(response, correlation_id, kind).await
            }
            Case::Cancellation => self.cancellation().await,
            Case::Errors => self.errors().await,
            Case::Policies => self.policies().await,
            Case::NoReentry => self.runs_once(Tamper::FailOutbox, StorePhase::Flush).await,
            Case::Busy => self.busy().await,
            Case::Isolation => self.isolation().await,
            Case::FlushCancellation => self.flush_cancellation().await,
            Case::ManyRecords => self.many_records().await,
            Case::ConcurrentReplay => self.concurrent_replay().await,
            Case::LeaderRollback => {
                self.conflict().await?;
                self.expect_recovery("recovery after a leader's rollback").await
            }
        }
    }

    async fn apply(&self) -> Checked {
        expect(
            "first execution",
            self.first::<STANDARD>(Script::default()).await,
            Seen::answer(Claimed, "original"),
        )?;
        self.expect_applied("first execution", 1).await
    }

    async fn expect_replay(&self) -> Checked {
        expect(
            "replay of the first answer",
            self.retry().await,
            Seen::answer(Replayed, "original"),
        )?;
        expect("one handler run", self.count(Call::Handler), 1)?;
        self.expect_applied("replay without writes", 1).await
    }

    async fn fault(&self, boundary: Boundary) -> Checked {
        self.faults.fail_next(boundary);
        let seen = self.first::<STANDARD>(Script::default()).await;
        self.expect_undone("same-commit fault atomicity", seen, INJECTED).await?;
        expect("fault ends the execution", self.faults.visited().last(), Some(&boundary))?;
        let expected = match boundary {
            Boundary::BeforeTransaction => (0, 0),
            Boundary::AfterClaim => (1, 0),
            _ => (1, 1),
        };
        expect(
            "transactions and handler runs",
            (self.count(Call::Begin), self.count(Call::Handler)),
            expected,
        )?;
        self.expect_recovery("recovery after a fault").await
    }

    async fn lost_answer(&self) -> Checked {
        self.faults.fail_next(Boundary::AfterCommitBeforeReturn);
        expect(
            "lost answer",
            self.first::<STANDARD>(Script::default()).await,
            Seen::Failure(INJECTED),
        )?;
        self.expect_applied("commit survives a lost answer", 1).await?;
        self.expect_replay().await
    }

    async fn namespaces(&self) -> Checked {
        use Call::*;

        self.apply().await?;
        let calls = self.log.calls.borrow().clone();
        expect(
            "order of calls",
            calls,
            vec![Begin, Claim, Handler, Audit, Outbox, Complete, Commit],
        )?;

        let other_input =
            self.first::<STANDARD>(Script { value: "two", ..Script::default() }).await;
        expect("another input is key reuse", other_input, Seen::Failure(IdempotencyKeyReuse))?;
        let other_version = self.first::<VERSION_TWO>(Script::default()).await;
        expect("another version is key reuse", other_version, Seen::Failure(IdempotencyKeyReuse))?;
        self.expect_replay().await?;

        let other_scope =
            self.first::<STANDARD>(Script { scope: "elsewhere", ..Script::default() }).await;
        expect("another scope executes", other_scope, Seen::answer(Claimed, "original"))?;
        expect(
            "another name executes",
            self.first::<RENAMED>(Script::default()).await,
            Seen::answer(Claimed, "original"),
        )?;
        expect("one receipt per namespace", self.inspect().await?.receipts.len(), 3)
    }

    async fn corrupt(
        &self,
        response: Option<&str>,
        correlation_id: &str,
        kind: FailureKind,
    ) -> Checked {
        self.apply().await?;
        let claim = lock(&self.log.last_claim).take();
        let mut claim =
            claim.ok_or_else(|| ConformanceError::new("first execution", "no claim was made"))?;
        claim.correlation_id = correlation_id.to_owned();
        let receipt = Receipt {
            response_json: response.map(str::to_owned),
            completed_at: response.and(Some(claim.created_at)),
            claim,
        };
        self.fixture
            .seed_receipt(receipt)
            .await
            .map_err(|failure| ConformanceError::new("fixture seeding", failure))?;

        expect("a corrupt receipt is refused", self.retry().await, Seen::Failure(kind))?;
        expect("no handler for a corrupt receipt", self.count(Call::Handler), 1)
    }

    async fn conflict(&self) -> Checked {
        let seen = self.first::<STANDARD>(Twist::CompareWithStale).await;
        self.expect_undone("conflict rolls back", seen, OptimisticConflict).await
    }

    async fn cancellation(&self) -> Checked {
        let cancelled = Signal::new();
        cancelled.cancel();
        let seen = self.send::<STANDARD>(keyed("original"), Script::default(), cancelled).await;
        expect(
            "cancellation before begin",
            (seen, self.take_calls()),
            (Seen::Failure(Aborted), vec![]),
        )?;
        let seen = self.first::<STANDARD>(Twist::Cancel).await;
        self.expect_undone("cancellation rolls back", seen, Aborted).await?;
        self.conflict().await
    }

    async fn errors(&self) -> Checked {
        expect(
            "a handler's error returns as itself",
            self.first::<STANDARD>(Twist::Refuse).await,
            Seen::Refusal,
        )?;
        expect("a handler's error rolls back", self.inspect().await?, Inspection::default())?;
        expect(
            "one handler run",
            self.take_calls(),
            vec![Call::Begin, Call::Claim, Call::Handler, Call::Rollback],
        )?;
        self.runs_once(Tamper::FailCommit, StorePhase::Commit).await
    }

    /// A store has no callback that it could call twice, so the only way to a second handler
    /// run would be a retry by the executor after a retryable failure.
    async fn runs_once(&self, tamper: Tamper, phase: StorePhase) -> Checked {
        let seen = self.tampered::<STANDARD>(tamper).await;
        self.expect_undone(
            "a store's failure is kept",
            seen,
            FailureKind::StoreFailure { phase, retryable: true },
        )
        .await?;
        expect("no hidden retry", (self.count(Call::Begin), self.count(Call::Handler)), (1, 1))
    }

    async fn policies(&self) -> Checked {
        let unrecorded = || Script { records: 0, ..Script::default() };
        self.expect_undone(
            "forbidden audit",
            self.first::<NO_AUDIT>(Script::default()).await,
            BAD_RECORD,
        )
        .await?;
        self.expect_undone(
            "forbidden outbox",
            self.first::<NO_OUTBOX>(Script::default()).await,
            BAD_RECORD,
        )
        .await?;
        self.expect_undone(
            "required records",
            self.first::<STANDARD>(unrecorded()).await,
            BAD_RECORD,
        )
        .await?;

        let seen =
            self.send::<ALL_OPTIONAL>(keyless("original"), unrecorded(), Signal::new()).await;
        expect("optional key", seen, Seen::answer(NotRequested, "original"))?;
        expect(
            "the value commits alone",
            self.inspect().await?,
            Inspection { value: Some("one".to_owned()), ..Inspection::default() },
        )
    }

    async fn busy(&self) -> Checked {
        let seen = self.tampered::<STANDARD>(Tamper::BusyAfterClaiming).await;
        expect(
            "only a rollback follows busy",
            self.take_calls(),
            vec![Call::Begin, Call::Claim, Call::Rollback],
        )?;
        self.expect_undone(
            "busy rolls back",
            seen,
            FailureKind::InProgress { retry_after_ms: Some(25) },
        )
        .await?;
        self.expect_recovery("recovery after busy").await
    }

    async fn isolation(&self) -> Checked {
        let seen = self.tampered::<SERIALIZABLE>(Tamper::HideIsolationLevels).await;
        let refused = Seen::Failure(FailureKind::UnsupportedCapability(Capability::Isolation));
        expect("isolation is refused before begin", (seen, self.take_calls()), (refused, vec![]))?;
        let seen = self.tampered::<STANDARD>(Tamper::HideIsolationLevels).await;
        expect("default isolation", seen, Seen::answer(Claimed, "original"))
    }

    async fn flush_cancellation(&self) -> Checked {
        let seen = self.tampered::<STANDARD>(Tamper::CancelAfterAudit).await;
        self.expect_undone("cancellation during the flush", seen, Aborted).await?;
        expect("no write after cancellation", self.count(Call::Outbox), 0)
    }

    async fn many_records(&self) -> Checked {
        self.expect_undone(
            "a bad payload rolls back",
            self.first::<STANDARD>(Twist::PublishNan).await,
            BAD_RECORD,
        )
        .await?;
        let seen = self.first::<STANDARD>(Script { records: 3, ..Script::default() }).await;
        expect("many records", seen, Seen::answer(Claimed, "original"))?;
        self.expect_applied("many records commit together", 3).await
    }

    async fn concurrent_replay(&self) -> Checked {
        let release = Signal::new();
        // SQLite's write lock stops the follower before its claim.
        let blocked_at = match self.executor.store().capabilities().provider() {
            Provider::Sqlite => Call::Begin,
            _ => Call::Claim,
        };
        let leader = self.first::<STANDARD>(Twist::WaitFor(release.clone()));
        let follower = async {
            self.wait_for(Call::Handler, 1).await;
            self.retry().await
        };
        let referee = async {
            self.wait_for(blocked_at, 2).await;
            release.cancel();
        };
        let race = timeout(2 * TransactionOptions::TIMEOUT, async {
            tokio::join!(leader, follower, referee)
        });
        let (leader, follower, ()) = race
            .await
            .map_err(|elapsed| ConformanceError::new("duplicates make progress", elapsed))?;

        expect("the leader executes", leader, Seen::answer(Claimed, "original"))?;
        if !matches!(follower, Seen::Failure(FailureKind::InProgress { .. })) {
            expect("the follower replays", follower, Seen::answer(Replayed, "original"))?;
        }
        self.expect_replay().await
    }
}
