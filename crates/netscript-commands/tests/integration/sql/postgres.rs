use std::sync::atomic::Ordering;
use std::time::Duration;

use netscript_commands::*;
use sqlx::Postgres;

use super::bank::{CREDIT, Change, SERIALIZABLE, change, credit, gated, key};
use super::database::sql_on;
use super::pause;
use super::proxy::Proxy;
use super::relay_kit::{Inbox, relay_on};
use crate::support::{keyed, keyless, kind, soon, store_failure};

type Db = super::Db<Postgres>;

/// The sessions of this test's database.
const OWN_SESSIONS: &str =
    "pg_stat_activity WHERE application_name = current_setting('application_name')";

async fn until_one_waits_for_a_lock(db: &Db) {
    let waiting = format!("SELECT count(*) FROM {OWN_SESSIONS} AND wait_event_type = 'Lock'");
    soon(async {
        while db.number(&waiting).await == 0 {
            pause(5).await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_command_costs_four_round_trips_and_its_handlers() {
    let db = Db::new().await;
    let (proxy, store) = Proxy::start(&db.url).await;
    let round_trips = async |envelope, records| {
        credit(&store, envelope, Change { records, ..change("a") }).await.unwrap();
        proxy.round_trips.swap(0, Ordering::Relaxed)
    };
    // The first use of each statement on a connection also prepares it.
    round_trips(key(0), 1).await;
    round_trips(key(0), 1).await;

    const HANDLER: usize = 1;
    assert_eq!(round_trips(key(1), 1).await, 4 + HANDLER);
    assert_eq!(round_trips(key(2), 64).await, 4 + HANDLER);
    assert_eq!(round_trips(keyless(), 64).await, 3 + HANDLER);
    assert_eq!(round_trips(key(1), 1).await, 4, "a replay");
    assert_eq!(db.totals().await, "4|3|130|130");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_lost_answer_to_the_commit_is_retryable_only_with_a_key() {
    let db = Db::new().await;
    let (proxy, store) = Proxy::start(&db.url).await;
    for (envelope, retryable) in [(keyed(), true), (keyless(), false)] {
        proxy.loses_commit.store(true, Ordering::Relaxed);
        assert_eq!(
            kind(credit(&store, envelope, change("a")).await),
            store_failure(StorePhase::Commit, retryable)
        );
    }
    assert!(credit(&store, keyed(), change("a")).await.unwrap().is_replayed());
    assert_eq!(db.totals().await, "2|1|2|2");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_lost_connection_is_retryable() {
    let db = Db::new().await;
    let hangs_up =
        Change { then: &["SELECT pg_terminate_backend(pg_backend_pid())"], ..change("a") };
    assert_eq!(
        kind(credit(&db.store, keyed(), hangs_up).await),
        store_failure(StorePhase::Business, true)
    );
    credit(&db.store, keyed(), change("a")).await.unwrap();
    db.assert_applied(1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_commit_that_the_server_refuses_is_a_failure() {
    let db = Db::new().await;
    db.sql("CREATE TABLE once (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)").await;
    let result = credit(
        &db.store,
        keyed(),
        Change { then: &["INSERT INTO once VALUES (1), (1)"], ..change("a") },
    )
    .await;
    assert_eq!(kind(result), store_failure(StorePhase::Commit, false));
    db.assert_applied(0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn the_claim_wait_applies_to_the_claim_alone() {
    let db = Db::new().await;
    let impatient =
        Executor::new(db.store.clone()).with_claim_wait(Duration::from_millis(30)).unwrap();
    let (leading, gate) = gated("a");
    let others = async {
        gate.reached.cancelled().await;
        let duplicate = impatient.execute(&CREDIT, keyed(), change("a")).await;
        assert_eq!(kind(duplicate), FailureKind::InProgress { retry_after_ms: Some(30) });

        let opening = async {
            until_one_waits_for_a_lock(&db).await;
            pause(100).await;
            gate.opened.cancel();
        };
        tokio::join!(impatient.execute(&CREDIT, key(1), change("a")), opening).0
    };
    let (leader, other_key) = tokio::join!(credit(&db.store, keyed(), leading), others);
    assert_eq!((leader.unwrap().value().1, other_key.unwrap().value().1), (1, 2));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_handler_runs_under_the_sessions_own_lock_timeout() {
    let db = Db::new().await;
    let store = db.pool_of_one().await;
    sql_on(&store, "SET lock_timeout = '7s'").await;
    let then = &["CREATE TABLE seen AS SELECT current_setting('lock_timeout')"];
    for _ in 0..2 {
        credit(&store, keyed(), Change { then, ..change("a") }).await.unwrap();
        assert_eq!(
            sql_on(&store, "SELECT *, current_setting('lock_timeout') FROM seen").await,
            ["7s|7s"]
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_serializable_follower_is_told_to_retry_and_then_replays() {
    let db = Db::new().await;
    let executor = Executor::new(db.store.clone()).with_claim_wait(Duration::from_secs(4)).unwrap();
    let (leading, gate) = gated("a");
    let follower = async {
        gate.reached.cancelled().await;
        executor.execute(&SERIALIZABLE, keyed(), change("a")).await
    };
    let opening = async {
        until_one_waits_for_a_lock(&db).await;
        gate.opened.cancel();
    };
    let (leader, follower, ()) =
        tokio::join!(executor.execute(&SERIALIZABLE, keyed(), leading), follower, opening);
    leader.unwrap();
    assert_eq!(kind(follower), store_failure(StorePhase::Claim, true));
    assert!(executor.execute(&SERIALIZABLE, keyed(), change("a")).await.unwrap().is_replayed());
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_winner_pruned_between_the_insert_and_the_select_is_retryable() {
    let db = Db::new().await;
    credit(&db.store, keyed(), change("a")).await.unwrap();
    db.sql(
        "CREATE FUNCTION prune() RETURNS trigger LANGUAGE plpgsql
           AS 'BEGIN DELETE FROM netscript_command_receipt; RETURN NULL; END';
         CREATE TRIGGER prune AFTER INSERT ON netscript_command_receipt EXECUTE FUNCTION prune()",
    )
    .await;
    assert_eq!(
        kind(credit(&db.store, keyed(), change("a")).await),
        store_failure(StorePhase::Claim, true)
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn claims_and_pruning_pass_over_locked_rows() {
    let db = Db::new().await;
    db.enqueue(4).await;
    let mut holder = db.store.pool().begin().await.unwrap();
    let lock =
        |id| sqlx::query("SELECT FROM netscript_command_outbox WHERE id = $1 FOR UPDATE").bind(id);
    lock("row-1").execute(&mut *holder).await.unwrap();
    let relay = relay_on(&db.store, Inbox::default()).build().unwrap();
    assert_eq!(relay.drain_once().await.unwrap(), 3);

    lock("row-2").execute(&mut *holder).await.unwrap();
    pause(5).await;
    assert_eq!(db.store.prune(Prune::published().older_than(Duration::ZERO)).await.unwrap(), 2);
}

/// The plans are cached, and the statistics taken, while the table is tiny and all pending.
#[tokio::test]
#[ignore = "needs PostgreSQL 15 or later: use scripts/with-servers"]
async fn a_drain_reads_no_more_as_settled_and_pending_rows_pile_up() {
    let db = Db::new().await;
    let store = db.pool_of_one().await;
    db.sql("ALTER TABLE netscript_command_outbox SET (autovacuum_enabled = off)").await;
    db.enqueue(20).await;
    db.sql("ANALYZE netscript_command_outbox").await;
    let relay = relay_on(&store, Inbox::default()).with_batch_size(2).build().unwrap();
    while relay.drain_once().await.unwrap() > 0 {}

    db.sql(
        "INSERT INTO netscript_command_outbox (id, execution_id, command_name, command_version,
           destination, topic, payload_json, dedupe_key, correlation_id, available_at, published_at)
         SELECT n, 'e', 'c', 1, 'events', 't', '1', n, 'c', now() - interval '1 day' + (n / 10000) * interval '1 s',
           CASE WHEN n < 10000 THEN now() END
         FROM generate_series(1, 20000) n",
    )
    .await;
    let rows_read = async || {
        sql_on(&store, "SELECT pg_stat_force_next_flush()").await;
        let select = "SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
                      FROM pg_stat_user_tables t WHERE relid = 'netscript_command_outbox'::regclass";
        sql_on(&store, select).await[0].parse::<usize>().unwrap()
    };
    let before = rows_read().await;
    assert_eq!(relay.drain_once().await.unwrap(), 2);
    let read = rows_read().await - before;
    assert!((2..200).contains(&read), "{read} rows were read");
}
