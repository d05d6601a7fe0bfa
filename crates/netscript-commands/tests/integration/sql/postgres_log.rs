//! The log on PostgreSQL, where transactions commit in another order than they write.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use netscript_commands::*;
use netscript_core::Context;
use sqlx::Postgres;

use super::database::{OwnDatabase, sql_on};
use super::event_kit::*;
use super::feeds::{everything, feed, take};
use super::link::{Fault, Link};
use super::relay_kit::Inbox;
use super::{Backend, Db, pause};
use crate::support::{keyless, soon};

/// Holds the commit of a step 1 for as long as the advisory lock 14 is taken, and then fails it
/// if its key is `x`.
const HOLD: &str = r#"
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      PERFORM pg_advisory_xact_lock_shared(14);
      IF NEW.order_key = 'x' THEN RAISE 'refused'; END IF;
      RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON netscript_command_event INITIALLY DEFERRED
      FOR EACH ROW WHEN (NEW.payload_json LIKE '%,1]') EXECUTE FUNCTION hold()"#;

async fn until_waiting(store: &PostgresStore, transactions: &str) {
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    while sql_on(store, waiting).await != [transactions] {
        pause(5).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_position_that_commits_late_or_never_is_not_stepped_over_even_behind_a_pooler() {
    let database = OwnDatabase::create("TEST_POSTGRES_URL").await;
    let store = Postgres::open(&database.at("TEST_PGBOUNCER_URL")).await;
    store.migrate().await.unwrap();
    sql_on(&store, HOLD).await;
    let inbox = Inbox::default();
    let relay = eager(&store).with_concurrency(1).with_subscription(walks("walks", inbox.clone()));
    let relay = relay.build().unwrap();
    relay.start();
    let mut live = everything(&feed(&store), Context::test()).await;

    let mut holder = store.pool().begin().await.unwrap();
    sqlx::query("SELECT pg_advisory_xact_lock(14)").execute(&mut *holder).await.unwrap();
    let refused = async {
        until_waiting(&store, "1").await;
        let (executor, steps) = (Executor::new(store.clone()), vec![Step("x".into(), 1)]);
        executor.execute(&Walk, keyless(), steps).await.unwrap_err();
    };
    // It has the key of the first, so it must not commit before that.
    let same_key = async {
        until_waiting(&store, "2").await;
        emit(&store, "a3").await;
    };
    let overtaking = async {
        until_waiting(&store, "3").await;
        emit(&store, "b2").await;
        assert!(tokio::time::timeout(Duration::from_millis(300), live.next()).await.is_err());
        assert_eq!(inbox.steps(), "");
        holder.commit().await.unwrap();
    };
    soon(async { tokio::join!(emit(&store, "a1"), refused, same_key, overtaking) }).await;
    assert_eq!(soon(take(&mut live, 3)).await.0, "a1 b2 a3");
    soon(inbox.until_it_has(3)).await;
    assert_eq!(inbox.steps().replace("b2 ", "").replace(" b2", ""), "a1 a3");
    relay.stop().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn five_hundred_streams_share_one_reader() {
    let db = Db::<Postgres>::new().await;
    let reads = Arc::new(AtomicUsize::new(0));
    let counted = reads.clone();
    let pool = sqlx::postgres::PgPoolOptions::new().before_acquire(move |_, _| {
        counted.fetch_add(1, Ordering::Relaxed);
        Box::pin(async { Ok(true) })
    });
    let feed = feed(&SqlStore::new(pool.connect(&db.url).await.unwrap()));
    let mut streams = join_all((0..500).map(|_| everything(&feed, Context::test()))).await;
    emit(&db.store, "a1 b1").await;
    for (steps, _) in soon(join_all(streams.iter_mut().map(|it| take(it, 2)))).await {
        assert_eq!(steps, "a1 b1");
    }
    let reads = reads.load(Ordering::Relaxed);
    assert!(reads < 250, "{reads}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn an_open_stream_outlasts_an_outage_and_misses_nothing() {
    let db = Db::<Postgres>::new().await;
    let link = Link::to(&db.url).await;
    let feed = feed(&Postgres::open(&link.detour(&db.url)).await);
    let mut live = everything(&feed, Context::test()).await;
    for (fault, step) in [(Fault::Hangup, "a1"), (Fault::Failover, "a2")] {
        link.suffer(fault).await;
        emit(&db.store, step).await;
        assert_eq!(soon(take(&mut live, 1)).await.0, step);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_feed_refuses_a_standby_where_it_would_step_over_events() {
    let db = Db::<Postgres>::new().await;
    db.sql("CREATE FUNCTION pg_is_in_recovery() RETURNS boolean LANGUAGE sql AS 'SELECT true'")
        .await;
    // The search path ends the URL. With the catalog last, our function is found first.
    let standby = Postgres::open(&format!("{},pg_catalog", db.url)).await;
    let error = feed(&standby).last_event_id().await.unwrap_err();
    assert!(format!("{error:?}").contains("use the primary"), "{error:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn many_dead_letters_are_treated_although_the_statistics_know_of_none() {
    let db = Db::<Postgres>::new().await;
    db.sql(
        "ALTER TABLE netscript_command_delivery SET (autovacuum_enabled = off);
         INSERT INTO netscript_command_delivery (service, destination, position, available_at, id,
           execution_id, command_name, command_version, correlation_id, topic, payload_json, occurred_at)
         SELECT '', 'walks', n, now(), n, 'e', 'walk', 1, 'c', 'walk.step', '1', now()
         FROM generate_series(1, 30000) AS n;
         ANALYZE netscript_command_delivery;
         UPDATE netscript_command_delivery SET terminal_at = now()",
    )
    .await;
    assert_eq!(soon(db.store.redrive_all(&Selection::all())).await.unwrap(), 30_000);
}
