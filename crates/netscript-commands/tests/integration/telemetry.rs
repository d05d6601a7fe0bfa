use futures_util::FutureExt;
use netscript_commands::testing::MemoryStore;
use netscript_commands::*;
use serde_json::{Value, json};
use tracing::Instrument;

use crate::support::spans::{Closed, Panicking, observe};
use crate::support::{keyed, keyless, update};

#[tokio::test]
async fn a_span_holds_the_definition_and_the_outcome_and_nothing_else() {
    let closed = Closed::default();
    let _observing = observe(closed.clone());
    let command = update(|execution| Ok(execution.publish(Message::new("events", "topic", &1))?));
    let executor = Executor::new(MemoryStore::new());
    executor
        .execute(&command, keyed(), Value::Null)
        .instrument(tracing::info_span!("request"))
        .await
        .unwrap();

    let expected = "audit.count=0 definition.version=1 idempotency=claimed isolation=default \
        name=values.update otel.kind=internal otel.status_code=OK outbox.count=1 outcome=applied \
        parent=request span=command.execute store.provider=sqlite";
    assert_eq!(closed.take()[0].all(), expected);
}

#[tokio::test]
async fn each_ending_has_its_outcome() {
    let closed = Closed::default();
    let _observing = observe(closed.clone());
    let (executor, succeeds) = (Executor::new(MemoryStore::new()), update(|_| Ok(())));

    let _ = executor.execute(&succeeds, keyless(), Value::Null).await;
    let _ = executor
        .execute(&update(|execution| Err(execution.conflict())), keyed(), Value::Null)
        .await;
    let _ =
        executor.execute(&update(|_| Err(CommandError::Handler("no"))), keyed(), Value::Null).await;
    let _barrier = executor.store().hold_before_commit().unwrap();
    let mut held = Box::pin(executor.execute(&succeeds, keyed(), Value::Null));
    assert!((&mut held).now_or_never().is_none());
    let _ = executor.execute(&succeeds, keyed(), Value::Null).await;
    drop(held);
    for input in [json!(1), json!(1), json!(2)] {
        let _ = executor.execute(&succeeds, keyed(), input).await;
    }

    let fields = ["otel.status_code", "outcome", "idempotency", "error.type", "audit.count"];
    let endings: Vec<_> =
        closed.take().iter().map(|span| fields.map(|name| span.get(name)).join(" ")).collect();
    let expected = [
        "ERROR rejected missing invalid_envelope -",
        "ERROR conflict claimed optimistic_conflict -",
        "ERROR failed claimed - -",
        "ERROR failed busy in_progress -",
        "ERROR cancelled claimed aborted -",
        "OK applied claimed - 0",
        "OK replayed replayed - 0",
        "ERROR rejected mismatch idempotency_key_reuse -",
    ];
    assert_eq!(endings, expected);
}

#[tokio::test]
async fn a_subscriber_that_panics_changes_nothing() {
    for hook in Panicking::HOOKS {
        let _observing = observe(Panicking(hook));
        let executor = Executor::new(MemoryStore::new());
        executor.execute(&update(|_| Ok(())), keyed(), Value::Null).await.unwrap();
        assert_eq!(executor.store().snapshot().receipts().len(), 1, "{hook}");
    }
}
