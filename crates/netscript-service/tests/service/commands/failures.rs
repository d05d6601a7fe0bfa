//! What a caller learns of a command that failed.

use netscript_service::Error;
use netscript_service::commands::testing::{Boundary, FaultController, MemoryStore};
use netscript_service::commands::{
    Capability, CodecPhase, EnvelopeReason, ExecuteError, Executor, Failure, FailureKind,
    StorePhase,
};
use serde_json::json;

use super::notes::{ADA, NoteError, in_memory, post, save, service};

#[tokio::test]
async fn each_failure_has_its_error_and_hides_its_cause() {
    use FailureKind::*;
    let mut executor = Executor::new(MemoryStore::new());
    let faults = FaultController::attach(&mut executor);
    let app = service(executor).build().unwrap();
    let store_failure = |retryable| StoreFailure { phase: StorePhase::Commit, retryable };
    let hidden = "500 INTERNAL_SERVER_ERROR";
    for (kind, outcome) in [
        (OptimisticConflict, "409 COMMAND_CONFLICT"),
        (IdempotencyKeyReuse, "409 IDEMPOTENCY_KEY_REUSE"),
        (InProgress { retry_after_ms: Some(25) }, "409 COMMAND_IN_PROGRESS"),
        (InvalidEnvelope(EnvelopeReason::Actor), "422 VALIDATION_ERROR"),
        (InvalidEnvelope(EnvelopeReason::TraceContext), "422 VALIDATION_ERROR"),
        (CodecFailure(CodecPhase::Fingerprint), "422 VALIDATION_ERROR"),
        (Aborted, "503 SERVICE_UNAVAILABLE"),
        (store_failure(true), "503 SERVICE_UNAVAILABLE"),
        (store_failure(false), hidden),
        (CodecFailure(CodecPhase::SideRecord), hidden),
        (CodecFailure(CodecPhase::ResponseDecode), hidden),
        (UnsupportedCapability(Capability::Isolation), hidden),
        (ReceiptCorrupt, hidden),
    ] {
        let failure = Failure::from(kind).caused_by("hunter2");
        let mut data = (outcome != hidden).then_some(&failure).map(|failure| json!(failure));
        faults.fail_next_with(Boundary::AfterHandler, failure);
        let answer = save(&app, &ADA).await;
        match (answer.status, &mut data) {
            (422, Some(data)) => {
                data["formErrors"] = json!([answer.body["message"]]);
                data["fieldErrors"] = json!({});
            }
            (503, Some(data)) => {
                (data["retryAfter"], data["reason"]) = (json!(1), json!(kind.name()))
            }
            _ => {}
        }
        assert_eq!((&*answer.outcome(), answer.body.get("data")), (outcome, data.as_ref()));
        assert_eq!(answer.body["defined"], outcome != hidden);
        assert!(!answer.body.to_string().contains("hunter2"));
    }
    assert_eq!(save(&app, &ADA).await.outcome(), "applied");
}

#[tokio::test]
async fn a_duplicate_of_a_running_command_is_told_to_come_back() {
    let (app, store) = in_memory();
    let barrier = store.hold_before_commit().unwrap();
    let (leader, follower) = tokio::join!(save(&app, &ADA), async {
        barrier.reached().await;
        let answer = save(&app, &ADA).await;
        barrier.release();
        answer
    });
    assert_eq!([leader.outcome(), follower.outcome()], ["applied", "409 COMMAND_IN_PROGRESS"]);
    assert_eq!(save(&app, &ADA).await.outcome(), "replayed");
}

#[tokio::test]
async fn the_expected_version_reaches_the_handler() {
    let (app, store) = in_memory();
    store.write_outside_transaction("acme", "one");
    let over = async |version| {
        post(&app, "/api/save", &ADA, json!({ "text": "two", "version": version })).await
    };
    assert_eq!(over("zero").await.outcome(), "409 COMMAND_CONFLICT");
    assert_eq!(over("one").await.outcome(), "applied");
    assert_eq!(over("two").await.outcome(), "409 IDEMPOTENCY_KEY_REUSE");
}

#[tokio::test]
async fn a_422_names_the_rule_that_was_broken() {
    let (app, _) = in_memory();
    for (token, note, rule) in [
        ("Bearer acme", json!({ "text": "one", "version": "" }), "expected version"),
        ("Bearer acme", json!({ "text": "a".repeat(1 << 20) }), "1 MiB"),
        ("Bearer nowhere", json!({ "text": "one" }), "scopes the key"),
    ] {
        let answer = post(&app, "/api/save", &[("authorization", token), ADA[1]], note).await;
        assert_eq!(answer.outcome(), "422 VALIDATION_ERROR");
        assert!(answer.body["message"].as_str().unwrap().contains(rule), "{answer:?}");
    }
}

#[tokio::test]
async fn a_handlers_declared_error_stays_declared() {
    let answer = post(&in_memory().0, "/api/save", &ADA, json!({ "text": "" })).await;
    assert_eq!(answer.outcome(), "400 BLANK");
    assert_eq!(
        (&answer.body["defined"], &answer.body["data"]),
        (&json!(true), &json!({ "length": 0 }))
    );
}

#[test]
fn a_handlers_other_errors_convert_as_they_would_in_the_procedure() {
    let shared: Error<NoteError> = ExecuteError::Handler(Error::forbidden("Not yours")).into();
    let foreign: Error = ExecuteError::Handler(std::fmt::Error).into();
    assert_eq!([shared.code(), foreign.code()], ["FORBIDDEN", "INTERNAL_SERVER_ERROR"]);
}

#[tokio::test]
async fn only_an_idempotent_procedure_calls_the_errors_declared() {
    let headers = [ADA[0], ("idempotency-key", "short")];
    let answer = post(&in_memory().0, "/api/jot", &headers, json!({ "text": "one" })).await;
    assert_eq!(
        (&*answer.outcome(), &answer.body["defined"]),
        ("422 VALIDATION_ERROR", &json!(false))
    );
}
