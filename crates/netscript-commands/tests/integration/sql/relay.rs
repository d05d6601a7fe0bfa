//! Delivery, failure and retry.

use std::time::Duration;

use netscript_commands::relay::{Acceptance, Backoff, FailureClass};
use netscript_commands::*;
use serde_json::json;

use super::bank::{Change, change, credit, key};
use super::relay_kit::{Clock, Inbox, relay_on, sink};
use super::{Backend, Db, pause};
use crate::support::{TRACEPARENT, keyed};

on_both_databases!(
    an_import_of_500_rows_goes_out_in_its_event,
    a_committed_message_arrives_whole,
    a_drain_takes_the_oldest_due_rows_up_to_its_limit,
    an_acceptance_is_checked_and_stored,
    a_failing_row_waits_then_is_terminal_until_redriven,
    poison_rows_neither_spin_nor_block_the_rest,
    the_runner_drains_a_backlog_and_wakes_on_a_local_commit,
    the_runner_polls_for_other_replicas_and_outlives_a_failing_store,
);

async fn a_committed_message_arrives_whole<B: Backend>(db: Db<B>) {
    let trace = TraceContext::new(TRACEPARENT, Some(" a=b")).unwrap();
    let memo = json!({ "large": 1e19 });
    credit(
        &db.store,
        keyed().with_trace(trace.clone()),
        Change { memo: memo.clone(), ..change("a") },
    )
    .await
    .unwrap();
    let inbox = Inbox::default();
    let relay = relay_on(&db.store, inbox.clone()).build().unwrap();
    assert_eq!((relay.drain_once().await.unwrap(), relay.drain_once().await.unwrap()), (1, 0));

    let [delivery] = &inbox.received()[..] else { panic!() };
    assert_eq!(
        [delivery.destination(), delivery.topic(), delivery.correlation_id()],
        ["events", "bank.credited", "c"]
    );
    assert_eq!((delivery.payload().as_value(), delivery.trace()), (&memo, Some(&trace)));
    assert_eq!(delivery.dedupe_key(), delivery.id());
    assert_eq!(db.states().await, ["published|1|-"]);
}

async fn a_drain_takes_the_oldest_due_rows_up_to_its_limit<B: Backend>(db: Db<B>) {
    db.enqueue(300).await;
    db.set(2, "available_at = '9999-01-01T00:00:00.000Z'").await;
    // Statistics that promise a single row are what tempts a planner to rerun a subquery.
    if B::IS_POSTGRES {
        db.sql("BEGIN; DELETE FROM netscript_command_outbox WHERE id <> 'row-1'; ANALYZE netscript_command_outbox; ROLLBACK").await;
    }
    let inbox = Inbox::default();
    let relay = relay_on(&db.store, inbox.clone()).with_batch_size(3).build().unwrap();
    assert_eq!(relay.drain_once().await.unwrap(), 3);
    assert_eq!(inbox.sorted_ids(), ["row-1", "row-3", "row-4"]);
    for _ in 0..10 {
        assert_eq!(relay.drain_once().await.unwrap(), 3);
    }
    assert_eq!(db.number("SELECT sum(attempt_count) FROM netscript_command_outbox").await, 33);
}

async fn an_acceptance_is_checked_and_stored<B: Backend>(db: Db<B>) {
    db.enqueue(4).await;
    let accepting = sink(async |delivery, _| {
        let identity = match delivery.id() {
            "row-1" => "job \"1\"".to_owned(),
            "row-2" => " ".to_owned(),
            "row-3" => "nul\0".to_owned(),
            _ => "j".repeat(257),
        };
        Ok(Some(Acceptance::new(identity, Timestamp::from_unix_millis(1).unwrap())))
    });
    assert_eq!(relay_on(&db.store, accepting).build().unwrap().drain_once().await.unwrap(), 1);
    assert_eq!(db.states().await[1..], ["pending|1|invalid_response"; 3]);
    let select = "SELECT id, acceptance_identity FROM netscript_command_outbox WHERE accepted_at = '1970-01-01T00:00:00.001Z'";
    assert_eq!(db.sql(select).await, ["row-1|job \"1\""]);
}

async fn a_failing_row_waits_then_is_terminal_until_redriven<B: Backend>(db: Db<B>) {
    db.enqueue(1).await;
    let clock = Clock::new();
    let failing =
        relay_on(&db.store, sink(async |_, _| Err(FailureClass::Rejected.because("a secret"))))
            .with_backoff(Backoff::fixed(Duration::from_millis(200)))
            .with_max_attempts(2)
            .with_clock(clock.reader())
            .build()
            .unwrap();
    for (millis, state) in
        [(0, "pending|1"), (199, "pending|1"), (1, "terminal|2"), (1_000_000, "terminal|2")]
    {
        assert!(state == "terminal|2" || !db.store.redrive("row-1").await.unwrap());
        clock.advance(millis);
        assert_eq!(failing.drain_once().await.unwrap(), 0);
        assert_eq!(db.states().await, [format!("{state}|rejected")]);
    }

    assert!(db.store.redrive("row-1").await.unwrap());
    let inbox = Inbox::default();
    assert_eq!(relay_on(&db.store, inbox.clone()).build().unwrap().drain_once().await.unwrap(), 1);
    assert_eq!(inbox.received()[0].dedupe_key(), "key-1");
    assert_eq!(db.states().await, ["published|1|rejected"]);
    assert!(
        !db.store.redrive("row-1").await.unwrap() && !db.store.redrive("unknown").await.unwrap()
    );
}

async fn poison_rows_neither_spin_nor_block_the_rest<B: Backend>(db: Db<B>) {
    let poisons = [
        "payload_json = '{ }'",
        "payload_json = ''",
        "topic = ''",
        "command_version = 0",
        "traceparent = 'unreadable'",
        "tracestate = 'a=b'",
        "attempt_count = 160",
    ];
    db.enqueue(8).await;
    for (row, poison) in poisons.iter().enumerate() {
        db.set(row + 1, poison).await;
    }
    let inbox = Inbox::default();
    let relay = relay_on(&db.store, inbox.clone())
        .with_batch_size(2)
        .with_clock(Clock::new().reader())
        .build()
        .unwrap();
    for _ in 0..10 {
        relay.drain_once().await.unwrap();
    }
    assert_eq!(inbox.sorted_ids(), ["row-8"]);
    let expected =
        [&["pending|1|misconfigured"; 6][..], &["terminal|161|misconfigured", "published|1|-"]];
    assert_eq!(db.states().await, expected.concat());
}

async fn the_runner_drains_a_backlog_and_wakes_on_a_local_commit<B: Backend>(db: Db<B>) {
    db.enqueue(150).await;
    let inbox = Inbox::default();
    let relay = relay_on(&db.store, inbox.clone())
        .with_poll_interval(Duration::from_secs(3600))
        .build()
        .unwrap();
    relay.start();
    for commands in 0..5 {
        inbox.until_it_has(150 + commands).await;
        credit(&db.store, key(commands), change("a")).await.unwrap();
    }
    inbox.until_it_has(155).await;
    relay.stop().await;
    assert_eq!(db.states().await, ["published|1|-"; 155]);

    credit(&db.store, keyed(), change("a")).await.unwrap();
    relay.run().await;
    assert_eq!((relay.drain_once().await.unwrap(), inbox.received().len()), (0, 155));
}

async fn the_runner_polls_for_other_replicas_and_outlives_a_failing_store<B: Backend>(db: Db<B>) {
    db.sql("DROP TABLE netscript_command_outbox").await;
    let inbox = Inbox::default();
    let relay = relay_on(&db.replica().await, inbox.clone())
        .with_poll_interval(Duration::from_millis(10))
        .build()
        .unwrap();
    assert!(relay.drain_once().await.is_err());
    relay.start();
    pause(50).await;
    db.store.migrate().await.unwrap();
    credit(&db.store, keyed(), change("a")).await.unwrap();
    inbox.until_it_has(1).await;
    relay.stop().await;
    assert_eq!(db.states().await, ["published|1|-"]);
}

async fn an_import_of_500_rows_goes_out_in_its_event<B: Backend>(db: Db<B>) {
    let row = |n| json!({ "id": n, "sku": format!("sku-{n}"), "name": "\"n\" ".repeat(22) });
    let memo: serde_json::Value = (0..500).map(row).collect();
    assert!(memo.to_string().len() > 80_000);
    credit(&db.store, key(0), Change { memo: memo.clone(), ..change("a") }).await.unwrap();
    let inbox = Inbox::default();
    relay_on(&db.store, inbox.clone()).build().unwrap().drain_once().await.unwrap();
    assert_eq!(inbox.received()[0].payload().as_value(), &memo);
}
