use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering};

use netscript_commands::testing::*;
use netscript_commands::*;
use serde_json::{Value, json};

use crate::support::{keyed, kind, store_failure, update};

#[tokio::test]
async fn the_memory_store_conforms() {
    let report = run_conformance(async || MemoryFixture::default()).await.unwrap();
    let expected = "after_handler before_transaction after_claim after_audit after_outbox \
        after_receipt_complete after_commit_before_return identity_replay_namespaces incomplete \
        noncanonical invalid_response invalid_metadata cancellation_cas business_provider_failure \
        policies_optional callback_reentry terminal_busy isolation_default flush_cancellation \
        many_records_codec concurrent_replay leader_rollback_recovery";
    assert_eq!(report.cases().join(" "), expected);
}

#[tokio::test]
async fn the_suite_catches_a_write_outside_the_transaction() {
    let error =
        run_conformance(async || NegativeControl::new(MemoryFixture::default())).await.unwrap_err();
    assert_eq!(error.to_string(), "[netscript.command.conformance] same-commit fault atomicity");
}

#[tokio::test]
async fn a_held_commit_keeps_its_key_busy_and_loses_to_an_outside_write() {
    let (store, command) = (MemoryStore::new(), update(|_| Ok(())));
    let executor = Executor::new(store.clone());
    let barrier = store.hold_before_commit().unwrap();
    assert!(store.hold_before_commit().is_err());

    let (held, ()) = tokio::join!(executor.execute(&command, keyed(), Value::Null), async {
        barrier.reached().await;
        let duplicate = executor.execute(&command, keyed(), Value::Null).await;
        assert_eq!(kind(duplicate), FailureKind::InProgress { retry_after_ms: Some(0) });
        store.write_outside_transaction("another", "value");
        barrier.release();
    });
    assert_eq!(kind(held), store_failure(StorePhase::Commit, true));
    assert!(!executor.execute(&command, keyed(), Value::Null).await.unwrap().is_replayed());
}

#[tokio::test]
async fn a_fault_fires_once_and_a_replay_visits_the_outer_boundaries() {
    use Boundary::*;

    let mut executor = Executor::new(MemoryStore::new());
    let (faults, command) = (FaultController::attach(&mut executor), update(|_| Ok(())));
    faults.fail_next(AfterClaim);
    faults.fail_next_with(AfterHandler, FailureKind::Aborted.into());
    assert_eq!(kind(executor.execute(&command, keyed(), Value::Null).await), FailureKind::Aborted);
    executor.execute(&command, keyed(), Value::Null).await.unwrap();
    let applied = [
        BeforeTransaction,
        AfterClaim,
        AfterHandler,
        AfterAudit,
        AfterOutbox,
        AfterReceiptComplete,
        AfterCommitBeforeReturn,
    ];
    assert_eq!(faults.visited(), [&applied[..3], &applied].concat());

    faults.fail_next(BeforeTransaction);
    faults.clear();
    for _ in 0..70 {
        executor.execute(&command, keyed(), Value::Null).await.unwrap();
    }
    assert_eq!(faults.visited(), [BeforeTransaction, AfterCommitBeforeReturn].repeat(64));
}

#[test]
fn sampling_catches_a_fingerprint_that_drifts() {
    struct Drifting(AtomicU32);

    impl Command for Drifting {
        const DEFINITION: Definition =
            Definition::new("drift", 1, Audit::Optional, Outbox::Optional);
        type Input = ();
        type Output = ();
        type Error = Infallible;

        fn scope(&self, (): &(), _: &Actor) -> String {
            "scope".to_owned()
        }

        fn fingerprint(&self, (): &()) -> impl serde::Serialize {
            self.0.fetch_add(1, Ordering::Relaxed) / 3
        }
    }

    assert_eq!(assert_determinism(&Drifting(0.into()), &keyed(), &(), 3).unwrap().samples(), 3);
    let error = assert_determinism(&Drifting(0.into()), &keyed(), &(), 4).unwrap_err();
    assert_eq!(
        error.to_string(),
        "[netscript.command.testing] sampled identity is nondeterministic"
    );
    for samples in [1, 33] {
        assert!(assert_determinism(&update(|_| Ok(())), &keyed(), &json!(1), samples).is_err());
    }
}
