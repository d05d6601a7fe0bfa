use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use netscript_commands::testing::{MemoryConnection, MemorySnapshot, MemoryStore};
use netscript_commands::*;
use serde_json::{Value, json};

use crate::support::{KEY, TRACEPARENT, keyed, kind, update};

/// Counts its ids from `id-1`, and stands just short of a millisecond into 2026.
fn executor(limits: RecordLimits) -> Executor<MemoryStore> {
    let issued = AtomicU32::new(1);
    Executor::new(MemoryStore::new())
        .with_limits(limits)
        .with_clock(|| UNIX_EPOCH + Duration::new(1_767_225_600, 999_999))
        .with_ids(move || format!("id-{}", issued.fetch_add(1, Ordering::Relaxed)))
}

fn message() -> Message {
    Message::new("events", "t", &json!({ "a": 1 }))
}

async fn assert_refused(
    executor: Executor<MemoryStore>,
    record: impl Fn(&mut Execution) -> Result<(), Failure> + Send + Sync,
) {
    let result =
        executor.execute(&update(|execution| Ok(record(execution)?)), keyed(), Value::Null).await;
    assert_eq!(kind(result), FailureKind::CodecFailure(CodecPhase::SideRecord));
    assert_eq!(executor.store().snapshot(), MemorySnapshot::default());
}

#[tokio::test]
async fn rows_carry_the_request_and_their_defaults() {
    let executor = executor(RecordLimits::default());
    let command = update(|execution| {
        execution.publish(message())?;
        execution.publish(message().with_dedupe_key("mine").available_at(Timestamp::UNIX_EPOCH))?;
        execution.audit(AuditRecord::new("did", "thing", 7))?;
        Ok(execution.audit(AuditRecord::new("did", "thing", 7).with_data(&()))?)
    });
    let envelope = Envelope::new(Actor::principal_with_scheme("caller", "bearer"), "c")
        .with_key(KEY)
        .with_trace(TraceContext::new(TRACEPARENT, Some("")).unwrap());
    executor.execute(&command, envelope, Value::Null).await.unwrap();

    let snapshot = executor.store().snapshot();
    let [plain, with_null] = snapshot.audit() else { panic!("{snapshot:?}") };
    let expected = json!({
        "id": "id-2", "executionId": "id-1", "commandName": "values.update", "commandVersion": 1,
        "action": "did", "subjectType": "thing", "subjectId": "7", "correlationId": "c",
        "actorKind": "principal", "actorSubject": "caller", "actorScheme": "bearer",
        "occurredAt": "2026-01-01T00:00:00.000Z",
    });
    assert_eq!(json!(plain), expected);
    assert_eq!(with_null.data_json.as_deref(), Some("null"));

    let [usual, custom] = snapshot.outbox() else { panic!("{snapshot:?}") };
    assert_eq!(
        (&*usual.id, &*usual.dedupe_key, usual.available_at),
        ("id-4", "id-4", plain.occurred_at)
    );
    assert_eq!(
        (usual.traceparent.as_deref(), usual.tracestate.as_deref()),
        (Some(TRACEPARENT), Some(""))
    );
    assert_eq!((&*custom.dedupe_key, custom.available_at), ("mine", Timestamp::UNIX_EPOCH));
}

#[tokio::test]
async fn the_budget_counts_whole_rows() {
    let with_budget = |bytes| executor(RecordLimits::new(64, 64, bytes).unwrap());
    let command = update(|execution| Ok(execution.publish(message())?));
    with_budget(224).execute(&command, keyed(), json!("a response is not counted")).await.unwrap();
    assert_refused(with_budget(223), |execution| execution.publish(message())).await;
    assert_refused(with_budget(447), |execution| {
        (0..2).try_for_each(|_| execution.publish(message()))
    })
    .await;
}

#[tokio::test]
async fn a_record_beyond_the_count_or_with_a_bad_string_fails_the_command() {
    let usual = || executor(RecordLimits::default());
    assert_refused(usual(), |execution| (0..65).try_for_each(|_| execution.publish(message())))
        .await;
    assert_refused(usual(), |execution| execution.publish(message().with_dedupe_key(""))).await;
    assert_refused(usual(), |execution| execution.publish(Message::new("events", "t\0", &1))).await;
    assert_refused(usual(), |execution| {
        execution.audit(AuditRecord::new("a", "b", "c".repeat(257)))
    })
    .await;
    let no_audit = executor(RecordLimits::new(0, 64, 65_536).unwrap());
    assert_refused(no_audit, |execution| execution.audit(AuditRecord::new("a", "b", "c"))).await;
}

#[tokio::test]
async fn a_refused_record_fails_the_command_though_the_handler_ignores_it() {
    assert_refused(executor(RecordLimits::default()), |execution| {
        assert!(execution.publish(Message::new("events", "t", &f64::NAN)).is_err());
        execution.publish(message())
    })
    .await;
}

#[tokio::test]
async fn a_bad_id_or_clock_fails_the_command() {
    let usual = || executor(RecordLimits::default());
    assert_refused(usual().with_ids(|| "same".into()), |execution| execution.publish(message()))
        .await;
    assert_refused(usual().with_ids(String::new), |_| Ok(())).await;
    assert_refused(usual().with_clock(|| UNIX_EPOCH - Duration::from_secs(1)), |_| Ok(())).await;
}

#[tokio::test]
async fn a_command_past_a_limit_says_which() {
    let exceeded = async |input: Value, payloads: Vec<Value>| {
        let publish =
            |execution: &mut Execution, payload| execution.publish(Message::new("e", "t", payload));
        let command = update(|execution| {
            Ok(payloads.iter().try_for_each(|payload| publish(execution, payload))?)
        });
        let error =
            executor(RecordLimits::default()).execute(&command, keyed(), input).await.err()?;
        Some(error.failure()?.exceeded_limit().unwrap_or("no limit").to_owned())
    };
    let (large, too_large) = (json!("a".repeat(1_000_000)), json!("a".repeat(1 << 20)));
    let nested = (0..64).fold(json!(0), |inner, _| json!([inner]));
    assert_eq!(exceeded(Value::Null, vec![large.clone(); 4]).await, None);
    for (input, payloads, limit) in [
        (too_large.clone(), vec![], "input exceeds the limit of 1 MiB"),
        (nested, vec![], "input exceeds the limit of 63 levels"),
        (json!(vec![0; 9_984]), vec![], "input exceeds the limit of 9,984 values and keys"),
        (json!(u64::MAX), vec![], "no limit"),
        (Value::Null, vec![too_large], "record of the command exceeds the limit of 1 MiB"),
        (Value::Null, vec![large; 5], "records exceed the limit of 4194304 bytes"),
        (Value::Null, vec![Value::Null; 65], "records exceed the limit of 64 messages"),
    ] {
        let sentence = exceeded(input, payloads).await.unwrap();
        assert!(sentence.ends_with(limit), "{sentence}");
    }
}

/// Answers with as many zeros as it is asked for.
struct Zeros;

impl Command for Zeros {
    const DEFINITION: Definition = Definition::new("zeros", 1, Audit::Optional, Outbox::Optional);
    type Input = usize;
    type Output = Vec<u8>;
    type Error = std::convert::Infallible;

    fn scope(&self, _: &usize, _: &Actor) -> String {
        "all".into()
    }
}

impl Handle<MemoryStore> for Zeros {
    async fn handle(
        &self,
        _: &mut MemoryConnection,
        _: &mut Execution,
        count: usize,
    ) -> Result<Vec<u8>, CommandError> {
        Ok(vec![0; count])
    }
}

#[tokio::test]
async fn an_output_past_a_limit_says_which() {
    let error =
        executor(RecordLimits::default()).execute(&Zeros, keyed(), 10_000).await.unwrap_err();
    assert_eq!(
        error.failure().unwrap().exceeded_limit(),
        Some("The command's output exceeds the limit of 10,000 values and keys")
    );
}

#[test]
fn limits_only_tighten() {
    for (audit, outbox, bytes) in [(65, 0, 1), (0, 65, 1), (0, 0, 0), (0, 0, (4 << 20) + 1)] {
        let error = RecordLimits::new(audit, outbox, bytes).unwrap_err();
        assert_eq!(error.to_string(), "[netscript.command.executor] invalid limits");
    }
}
