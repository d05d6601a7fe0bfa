use std::sync::atomic::Ordering;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use netscript_commands::*;
use serde_json::json;
use tempfile::TempDir;

use super::bank::{CREDIT, Change, RENAMED, change, credit, gated, key};
use super::database::{CREATE_ACCOUNTS, sql_on};
use super::{Backend, Db};
use crate::support::{KEY, TRACEPARENT, keyed, keyless, kind, store_failure};

on_both_databases!(
    every_column_holds_its_value,
    the_future_of_a_command_is_small,
    simultaneous_duplicates_run_the_handler_once,
    distinct_keys_never_see_in_progress_or_a_busy_database,
    a_follower_executes_when_its_leader_rolls_back,
    one_user_sends_one_key_in_two_tenants,
    one_key_never_returns_another_commands_or_actors_answer,
    awkward_json_replays_exactly,
    no_writer_waits_while_other_spellings_are_tried,
    nul_is_refused_before_the_database_sees_it,
    a_swallowed_error_that_ended_the_transaction_is_not_a_success,
    a_failed_statement_is_a_business_failure,
    tables_appear_only_when_asked_for_and_replicas_may_all_ask,
);

async fn every_column_holds_its_value<B: Backend>(db: Db<B>) {
    let now = UNIX_EPOCH + Duration::new(1_767_225_600, 123_999_999);
    let envelope = Envelope::new(Actor::principal_with_scheme("caller", "bearer"), "request")
        .with_key("fixture-key-00001")
        .with_trace(TraceContext::new(TRACEPARENT, Some("a=b")).unwrap());
    let executor = Executor::new(db.store.clone()).with_clock(move || now);
    executor.execute(&CREDIT, envelope, Change { memo: json!([1]), ..change("a") }).await.unwrap();

    let select = "SELECT scope, key_hash, response_json, r.actor_kind, r.actor_subject,
          action, subject_type, subject_id, actor_scheme, data_json,
          destination, topic, payload_json, traceparent, tracestate, attempt_count,
          command_name, command_version, correlation_id
        FROM netscript_command_receipt r
        JOIN netscript_command_audit a USING (command_name, command_version, correlation_id, actor_kind, actor_subject)
        JOIN netscript_command_outbox o USING (command_name, command_version, correlation_id, execution_id)
        WHERE execution_id = r.id AND dedupe_key = o.id AND created_at = '2026-01-01T00:00:00.123Z'
          AND completed_at = created_at AND occurred_at = created_at AND available_at = created_at";
    let expected = format!(
        "a|14d531b4d8710a747008c4d21dfc62f310cf1c0bde2469b5be905b373f597eb7|[\"a\",1,[1]]|principal|caller|\
         credit|account|a|bearer|[1]|events|bank.credited|[1]|{TRACEPARENT}|a=b|0|bank.credit|1|request"
    );
    assert_eq!(db.sql(select).await, [expected]);
}

async fn no_writer_waits_while_other_spellings_are_tried<B: Backend>(db: Db<B>) {
    credit(&db.store, key(1), change("a")).await.unwrap();
    let (started, mut searching) = tokio::sync::mpsc::unbounded_channel();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let envelope = key(1).with_sent_input(move || {
        started.send(()).unwrap();
        released.lock().unwrap().recv().ok().map(|()| json!({}))
    });
    let (store, runtime) = (db.store.clone(), tokio::runtime::Handle::current());
    let other = Change { memo: json!(1), ..change("a") };
    let reuse = tokio::task::spawn_blocking(move || {
        kind(runtime.block_on(credit(&store, envelope, other)))
    });
    searching.recv().await.unwrap();
    credit(&db.store, key(2), change("a")).await.unwrap();
    drop(release);
    assert_eq!(reuse.await.unwrap(), FailureKind::IdempotencyKeyReuse);
}

async fn simultaneous_duplicates_run_the_handler_once<B: Backend>(db: Db<B>) {
    let (stores, change) = ([db.store.clone(), db.replica().await], change("a"));
    for round in 1..=5 {
        let duplicates =
            (0..16).map(|client| credit(&stores[client % 2], key(round), change.clone()));
        let mut applied = 0;
        for result in join_all(duplicates).await {
            match result {
                Ok(executed) => {
                    assert_eq!(executed.value().1, round as i64);
                    applied += usize::from(!executed.is_replayed());
                }
                Err(_) => assert!(matches!(kind(result), FailureKind::InProgress { .. })),
            }
        }
        assert_eq!((applied, change.runs.load(Ordering::Relaxed)), (1, round));
    }
    db.assert_applied(5).await;
}

/// More clients than connections, in two replicas, all on a few rows.
async fn distinct_keys_never_see_in_progress_or_a_busy_database<B: Backend>(db: Db<B>) {
    let stores = &[db.store.clone(), db.replica().await];
    let clients = (0..64).map(|client| async move {
        for request in 0..5 {
            credit(&stores[client % 2], key(client * 5 + request), change(client % 3))
                .await
                .unwrap();
        }
    });
    join_all(clients).await;
    db.assert_applied(320).await;
}

async fn a_follower_executes_when_its_leader_rolls_back<B: Backend>(db: Db<B>) {
    let (leading, gate) = gated("a");
    let leader = credit(&db.store, keyed(), Change { then: &["not SQL"], ..leading });
    let follower = async {
        gate.reached.cancelled().await;
        let opening = async {
            super::pause(100).await;
            gate.opened.cancel();
        };
        tokio::join!(credit(&db.store, keyed(), change("a")), opening).0
    };
    let (leader, follower) = tokio::join!(leader, follower);
    assert!(leader.is_err() && !follower.unwrap().is_replayed());
    db.assert_applied(1).await;
}

async fn one_user_sends_one_key_in_two_tenants<B: Backend>(db: Db<B>) {
    for replayed in [false, true] {
        for tenant in ["north", "south"] {
            let executed = credit(&db.store, keyed(), change(tenant)).await.unwrap();
            assert_eq!((&*executed.value().0, executed.is_replayed()), (tenant, replayed));
        }
    }
    db.assert_applied(2).await;
}

async fn one_key_never_returns_another_commands_or_actors_answer<B: Backend>(db: Db<B>) {
    let executor = Executor::new(db.store.clone());
    for _ in 0..2 {
        assert_eq!(executor.execute(&CREDIT, keyed(), change("a")).await.unwrap().value().1, 1);
        assert_eq!(executor.execute(&RENAMED, keyed(), change("a")).await.unwrap().value().1, 2);
    }
    let sent_by = |actor| Envelope::new(actor, "c").with_key(KEY);
    for other in [
        sent_by(Actor::principal("other")),
        sent_by(Actor::system("caller")),
        keyed().with_expected_version("1"),
    ] {
        assert_eq!(
            kind(credit(&db.store, other, change("a")).await),
            FailureKind::IdempotencyKeyReuse
        );
    }
    let other_scheme = sent_by(Actor::principal_with_scheme("caller", "api-key"));
    assert!(credit(&db.store, other_scheme, change("a")).await.unwrap().is_replayed());
    db.assert_applied(2).await;
}

async fn awkward_json_replays_exactly<B: Backend>(db: Db<B>) {
    let memo =
        json!({ "\u{fb33}": [117.63331139400017, 1e21, 1e19, 5e-324], "\u{1f600}": "\0'\\" });
    for replayed in [false, true] {
        let executed =
            credit(&db.store, keyed(), Change { memo: memo.clone(), ..change("a") }).await.unwrap();
        assert_eq!((&executed.value().2, executed.is_replayed()), (&memo, replayed));
    }
    let stored = "{\"\u{1f600}\":\"\\u0000'\\\\\",\"\u{fb33}\":[117.63331139400017,1e+21,10000000000000000000,5e-324]}";
    let select = "SELECT payload_json FROM netscript_command_outbox UNION ALL SELECT data_json FROM netscript_command_audit";
    assert_eq!(db.sql(select).await, [stored; 2]);
}

async fn nul_is_refused_before_the_database_sees_it<B: Backend>(db: Db<B>) {
    let in_scope = credit(&db.store, keyed(), change("a\0")).await;
    assert_eq!(kind(in_scope), FailureKind::CodecFailure(CodecPhase::Fingerprint));
    let in_correlation =
        credit(&db.store, Envelope::new(Actor::system("job"), "\0"), change("a")).await;
    assert_eq!(kind(in_correlation), FailureKind::InvalidEnvelope(EnvelopeReason::Correlation));
    assert!(!db.store.redrive("\0").await.unwrap());
}

async fn a_swallowed_error_that_ended_the_transaction_is_not_a_success<B: Backend>(db: Db<B>) {
    const LATER_WRITE: &str = "INSERT INTO account VALUES ('later', 1)";
    let swallow: &[_] = match B::IS_POSTGRES {
        true => &["SELECT 1 / 0", LATER_WRITE],
        false => &["INSERT OR ROLLBACK INTO account VALUES ('b', 0)", LATER_WRITE],
    };
    for (envelope, records) in [(keyless(), 0), (keyless(), 1), (keyed(), 0), (keyed(), 1)] {
        let result = credit(&db.store, envelope, Change { swallow, records, ..change("a") }).await;
        assert_eq!(kind(result), store_failure(StorePhase::Commit, false));
        db.assert_applied(0).await;
    }
    credit(&db.store, keyed(), change("a")).await.unwrap();
}

async fn a_failed_statement_is_a_business_failure<B: Backend>(db: Db<B>) {
    let result = credit(
        &db.store,
        keyed(),
        Change { then: &["UPDATE account SET balance = 0"], ..change("a") },
    )
    .await;
    assert_eq!(kind(result), store_failure(StorePhase::Business, false));
    db.assert_applied(0).await;
}

async fn tables_appear_only_when_asked_for_and_replicas_may_all_ask<B: Backend>(_: Db<B>) {
    let folder = TempDir::new().unwrap();
    let url = B::create(folder.path()).await;
    let replicas = join_all((0..6).map(|_| B::open(&url))).await;
    assert_eq!(
        kind(credit(&replicas[0], keyed(), change("a")).await),
        store_failure(StorePhase::Claim, false)
    );

    for migrated in
        join_all(replicas.iter().map(|store| store.migrate_with(&[CREATE_ACCOUNTS]))).await
    {
        migrated.unwrap();
    }
    credit(&replicas[0], keyed(), change("a")).await.unwrap();
    replicas[1].migrate().await.unwrap();
    if B::IS_POSTGRES {
        sql_on(&replicas[1], SqlStore::<B>::MIGRATION).await;
    }
    assert!(credit(&replicas[1], keyed(), change("a")).await.unwrap().is_replayed());
}

/// A large future overflows the stack of a debug build, and is slow to move in any.
async fn the_future_of_a_command_is_small<B: Backend>(db: Db<B>) {
    let executor = Executor::new(db.store);
    let bytes = size_of_val(&executor.execute(&CREDIT, keyed(), change("a")));
    assert!(bytes < 4096, "{bytes} bytes");
}
