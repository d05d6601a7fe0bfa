//! Commands that end early leave nothing behind, in the tables or in the pool.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use netscript_commands::*;

use super::bank::{Change, change, credit, gated, key};
use super::database::sql_on;
use super::{Backend, Db, poll_through};
use crate::support::{keyed, kind, store_failure};

on_both_databases!(
    a_command_dropped_at_any_await_leaves_the_pool_clean,
    a_panic_rolls_back_and_carries_on,
    the_timeout_interrupts_a_stuck_handler,
    the_timeout_interrupts_a_stuck_statement,
);

async fn assert_clean<B: Backend>(store: &SqlStore<B>) {
    if B::IS_POSTGRES {
        let state = "SELECT now() = statement_timestamp(), current_setting('lock_timeout'), current_setting('statement_timeout')";
        assert_eq!(sql_on(store, state).await, ["t|0|0"]);
    } else {
        // This fails inside a transaction, and under hooks that still refuse a commit.
        sql_on(store, "BEGIN IMMEDIATE; UPDATE account SET balance = balance; COMMIT").await;
    }
}

async fn a_command_dropped_at_any_await_leaves_the_pool_clean<B: Backend>(db: Db<B>) {
    let store = db.pool_of_one().await;
    let (mut commands, mut drops) = (0, 0);
    // How often a command waits depends on how quick the database is, so sweep several times.
    for _ in 0..5 {
        for waits in 0.. {
            commands += 1;
            let finished = poll_through(waits, credit(&store, key(commands), change("a"))).await;
            assert_clean(&store).await;
            let retry = credit(&store, key(commands), change("a")).await.unwrap();
            assert_eq!(retry.value().1, commands as i64);
            db.assert_applied(commands).await;
            if let Some(first) = finished {
                assert!(first.is_ok() && retry.is_replayed());
                break;
            }
            drops += 1;
        }
    }
    assert!(drops >= 5, "only {drops} commands were dropped");
}

async fn a_panic_rolls_back_and_carries_on<B: Backend>(db: Db<B>) {
    let store = db.pool_of_one().await;
    let panicking =
        AssertUnwindSafe(credit(&store, keyed(), Change { panics: true, ..change("a") }));
    assert_eq!(panicking.catch_unwind().await.unwrap_err().downcast_ref(), Some(&"asked to panic"));
    assert_clean(&store).await;
    assert_key_is_free(&db, &store).await;
}

async fn the_timeout_interrupts_a_stuck_handler<B: Backend>(db: Db<B>) {
    assert_times_out(db, gated("a").0).await;
}

async fn the_timeout_interrupts_a_stuck_statement<B: Backend>(db: Db<B>) {
    let then: &[_] = match B::IS_POSTGRES {
        true => &["SELECT pg_sleep(600)"],
        false => &[
            "WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n FROM forever) SELECT count(*) FROM forever",
        ],
    };
    assert_times_out(db, Change { then, ..change("a") }).await;
}

async fn assert_times_out<B: Backend>(db: Db<B>, stuck: Change) {
    let store = db.pool_of_one().await;
    assert_eq!(
        kind(credit(&store, keyed(), stuck).await),
        store_failure(StorePhase::Business, true)
    );
    assert_clean(&store).await;
    assert_key_is_free(&db, &store).await;
}

async fn assert_key_is_free<B: Backend>(db: &Db<B>, store: &SqlStore<B>) {
    db.assert_applied(0).await;
    assert!(!credit(store, keyed(), change("a")).await.unwrap().is_replayed());
    db.assert_applied(1).await;
}
