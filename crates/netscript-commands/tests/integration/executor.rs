use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use netscript_commands::testing::{FaultController, MemoryConnection, MemorySnapshot, MemoryStore};
use netscript_commands::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{KEY, keyed, keyless, kind, store_failure, update};

#[tokio::test]
async fn the_first_fault_of_an_envelope_decides_before_the_store_is_called() {
    use EnvelopeReason::{Correlation, IdempotencyRequired};

    let mut executor = Executor::new(MemoryStore::new());
    let faults = FaultController::attach(&mut executor);
    let cases = [
        (Envelope::new(Actor::system(""), ""), EnvelopeReason::Actor),
        (Envelope::new(Actor::principal("a\0"), "c"), EnvelopeReason::Actor),
        (
            Envelope::new(Actor::principal_with_scheme("a", "s".repeat(257)), "c"),
            EnvelopeReason::Actor,
        ),
        (Envelope::new(Actor::principal("a"), "é".repeat(129)), Correlation),
        (keyless().with_expected_version(""), Correlation),
        (keyless(), IdempotencyRequired),
        (keyless().with_key("k".repeat(15)), IdempotencyRequired),
        (keyless().with_key("k".repeat(257)), IdempotencyRequired),
    ];
    for (envelope, reason) in cases {
        let result = executor.execute(&update(|_| Ok(())), envelope, json!(u64::MAX)).await;
        assert_eq!(kind(result), FailureKind::InvalidEnvelope(reason));
    }
    assert_eq!(faults.visited(), []);
}

#[tokio::test]
async fn the_input_and_the_scope_are_bounded_inside_the_request() {
    let executor = Executor::new(MemoryStore::new());
    let command = update(|_| Ok(()));
    let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
    for input in [
        json!(1u64 << 53),
        json!({ "scope": "" }),
        json!({ "scope": "\0" }),
        nested(64),
        json!(vec![0; 9_984]),
    ] {
        let result = executor.execute(&command, keyed(), input).await;
        assert_eq!(kind(result), FailureKind::CodecFailure(CodecPhase::Fingerprint));
    }
    for (input, key) in [(nested(63), "a"), (json!(vec![0; 9_983]), "b")] {
        executor.execute(&command, keyless().with_key(key.repeat(16)), input).await.unwrap();
    }
}

#[tokio::test]
async fn the_raw_key_is_neither_stored_nor_printed() {
    let executor = Executor::new(MemoryStore::new());
    let command = update(|execution| {
        assert!(!format!("{execution:?}").contains(KEY));
        Ok(())
    });
    executor.execute(&command, keyed(), Value::Null).await.unwrap();
    assert!(!format!("{:?}", executor.store().snapshot()).contains(KEY));
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Answer {
    number: f64,
    #[serde(skip)]
    unstored: bool,
    #[serde(skip_deserializing)]
    unread: bool,
}

/// Gives an answer whose number is the square root of its input.
struct Root {
    unread: bool,
}

impl Command for Root {
    const DEFINITION: Definition =
        Definition::new("root", 1, Audit::Optional, Outbox::Optional).with_optional_key();
    type Input = f64;
    type Output = Answer;
    type Error = Infallible;

    fn scope(&self, _: &f64, _: &Actor) -> String {
        "numbers".to_owned()
    }
}

impl Handle<MemoryStore> for Root {
    async fn handle(
        &self,
        tx: &mut MemoryConnection,
        _: &mut Execution,
        input: f64,
    ) -> Result<Answer, CommandError> {
        tx.set("value", "written");
        Ok(Answer { number: input.sqrt(), unstored: true, unread: self.unread })
    }
}

#[tokio::test]
async fn the_first_answer_goes_through_the_codec_like_a_replay() {
    for envelope in [keyed(), keyless()] {
        let executor = Executor::new(MemoryStore::new());
        let not_a_number = executor.execute(&Root { unread: false }, envelope.clone(), -1.0).await;
        assert_eq!(kind(not_a_number), FailureKind::CodecFailure(CodecPhase::ResponseEncode));
        let lossy = executor.execute(&Root { unread: true }, envelope.clone(), 4.0).await;
        assert_eq!(kind(lossy), FailureKind::CodecFailure(CodecPhase::ResponseDecode));
        assert_eq!(executor.store().snapshot(), MemorySnapshot::default());

        let first = executor.execute(&Root { unread: false }, envelope, 4.0).await.unwrap();
        assert_eq!(first.into_value(), Answer { number: 2.0, unstored: false, unread: false });
    }
}

#[tokio::test]
async fn an_optional_key_is_still_checked() {
    let executor = Executor::new(MemoryStore::new());
    let result = executor.execute(&Root { unread: false }, keyless().with_key("short"), 1.0).await;
    assert_eq!(kind(result), FailureKind::InvalidEnvelope(EnvelopeReason::IdempotencyRequired));
}

#[test]
fn a_failure_serialises_its_kind_and_one_detail_but_no_cause() {
    let cases = [
        (FailureKind::OptimisticConflict, r#"{"kind":"optimistic_conflict","retryable":false}"#),
        (FailureKind::IdempotencyKeyReuse, r#"{"kind":"idempotency_key_reuse","retryable":false}"#),
        (
            FailureKind::InProgress { retry_after_ms: None },
            r#"{"kind":"in_progress","retryable":true}"#,
        ),
        (
            FailureKind::InProgress { retry_after_ms: Some(25) },
            r#"{"kind":"in_progress","retryable":true,"retryAfterMs":25}"#,
        ),
        (
            FailureKind::InvalidEnvelope(EnvelopeReason::IdempotencyRequired),
            r#"{"kind":"invalid_envelope","retryable":false,"reason":"idempotency_required"}"#,
        ),
        (
            FailureKind::UnsupportedCapability(Capability::Isolation),
            r#"{"kind":"unsupported_capability","retryable":false,"capability":"isolation"}"#,
        ),
        (
            FailureKind::CodecFailure(CodecPhase::SideRecord),
            r#"{"kind":"codec_failure","retryable":false,"phase":"side_record"}"#,
        ),
        (FailureKind::ReceiptCorrupt, r#"{"kind":"receipt_corrupt","retryable":false}"#),
        (
            store_failure(StorePhase::Commit, true),
            r#"{"kind":"store_failure","retryable":true,"phase":"commit"}"#,
        ),
        (FailureKind::Aborted, r#"{"kind":"aborted","retryable":true}"#),
    ];
    for (kind, expected) in cases {
        let failure = Failure::from(kind).caused_by("a secret");
        assert_eq!(serde_json::to_string(&failure).unwrap(), expected);
        assert_eq!(failure.to_string(), format!("Command failure: {}", kind.name()));
        assert_eq!(failure.source().unwrap().to_string(), "a secret");
    }
}

#[test]
fn a_claim_wait_that_the_store_cannot_keep_is_refused() {
    let error =
        Executor::new(MemoryStore::new()).with_claim_wait(Duration::from_millis(1)).unwrap_err();
    assert_eq!(error.to_string(), "[netscript.command.executor] invalid receipt wait");
}
