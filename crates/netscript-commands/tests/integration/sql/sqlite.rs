use std::time::Duration;

use netscript_commands::*;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Sqlite, SqlitePool};

use super::bank::{SERIALIZABLE, change, credit, gated, key};
use super::database::{CREATE_ACCOUNTS, sql_on};
use super::pause;
use crate::support::{keyed, kind, soon, store_failure};

type Db = super::Db<Sqlite>;

#[tokio::test]
async fn a_second_writer_waits_whatever_its_busy_timeout() {
    let db = Db::new().await;
    let impatient = db.url.parse::<SqliteConnectOptions>().unwrap().busy_timeout(Duration::ZERO);
    let impatient = SqliteStore::new(SqlitePool::connect_lazy_with(impatient));
    for (round, second) in [db.store.clone(), db.replica().await, impatient].iter().enumerate() {
        let (holding, gate) = gated("a");
        let waiting = async {
            gate.reached.cancelled().await;
            credit(second, key(round), change("b")).await
        };
        let opening = async {
            gate.reached.cancelled().await;
            pause(200).await;
            db.assert_applied(2 * round).await;
            gate.opened.cancel();
        };
        let (first, second, ()) =
            tokio::join!(credit(&db.store, key(round), holding), waiting, opening);
        assert!(first.is_ok() && second.is_ok(), "{first:?} {second:?}");
    }
    db.assert_applied(6).await;
}

#[tokio::test]
async fn a_write_lock_that_is_never_freed_is_a_retryable_store_failure() {
    let db = Db::new().await;
    let holder = db.store.pool().begin_with("BEGIN IMMEDIATE").await.unwrap();
    assert_eq!(
        kind(credit(&db.store, keyed(), change("a")).await),
        store_failure(StorePhase::Begin, true)
    );
    holder.rollback().await.unwrap();
    credit(&db.store, keyed(), change("a")).await.unwrap();
}

#[tokio::test]
async fn files_left_by_a_crash_hold_what_was_committed_and_no_more() {
    let db = Db::new().await;
    credit(&db.store, key(1), change("a")).await.unwrap();
    let (unfinished, gate) = gated("a");
    tokio::select! {
        result = credit(&db.store, key(2), unfinished) => panic!("{result:?}"),
        () = async {
            gate.reached.cancelled().await;
            let file = db.url.strip_prefix("sqlite:").unwrap();
            for suffix in ["", "-wal"] {
                std::fs::copy(format!("{file}{suffix}"), format!("{file}.crashed{suffix}")).unwrap();
            }
        } => {}
    }
    let reopened = SqliteStore::connect(&format!("{}.crashed", db.url)).await.unwrap();
    assert!(credit(&reopened, key(1), change("a")).await.unwrap().is_replayed());
    let second = credit(&reopened, key(2), change("a")).await.unwrap();
    assert_eq!((second.is_replayed(), second.value().1), (false, 2));
}

#[tokio::test]
async fn a_database_in_memory_outlives_a_dropped_command_and_lets_readers_wait() {
    let store = SqliteStore::connect("sqlite::memory:").await.unwrap();
    store.migrate_with(&[CREATE_ACCOUNTS]).await.unwrap();
    credit(&store, key(1), change("a")).await.unwrap();
    let (unfinished, gate) = gated("a");
    let dropping = async {
        tokio::select! {
            result = credit(&store, key(2), unfinished) => panic!("{result:?}"),
            () = async { gate.reached.cancelled().await; pause(100).await } => {}
        }
    };
    let reading = async {
        gate.reached.cancelled().await;
        sql_on(&store, "SELECT balance FROM account").await
    };
    assert_eq!(tokio::join!(dropping, soon(reading)).1, ["1"]);
    assert!(credit(&store, key(1), change("a")).await.unwrap().is_replayed());
}

#[tokio::test]
async fn an_explicit_isolation_level_is_refused() {
    let db = Db::new().await;
    let result = Executor::new(db.store.clone()).execute(&SERIALIZABLE, keyed(), change("a")).await;
    assert_eq!(kind(result), FailureKind::UnsupportedCapability(Capability::Isolation));
}

#[tokio::test]
async fn a_closed_store_takes_no_command() {
    let db = Db::new().await;
    db.store.close().await;
    assert_eq!(
        kind(credit(&db.store, keyed(), change("a")).await),
        store_failure(StorePhase::Begin, true)
    );
}
