//! PostgreSQL goes away under load. `--nocapture` shows how long each recovery takes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use futures_util::future::{join_all, try_join_all};
use netscript_commands::*;

use super::bank::{change, credit, key};
use super::database::{CREATE_ACCOUNTS, OwnDatabase, TlsPostgres, sql_on};
use super::link::{Fault, Link};
use super::relay_kit::{Inbox, relay_on};
use super::{pause, until};
use crate::support::soon;

type Db = super::Db<sqlx::Postgres>;

const READERS: usize = 64;
const WRITERS: usize = 24;

/// Readers that never give up on a query, writers that retry with their key, and a relay must
/// each succeed anew after the `outage`, and no command may be lost or doubled.
async fn assert_recovers(name: &str, url: &str, outage: impl Future<Output = ()>) {
    let store = PostgresStore::connect(url).await.unwrap();
    store.migrate_with(&[CREATE_ACCOUNTS]).await.unwrap();
    let inbox = Inbox::default();
    let relay = relay_on(&store, inbox.clone()).build().unwrap();
    relay.start();

    let (stop, keys) = (Signal::new(), AtomicUsize::new(0));
    let successes: Vec<_> = (0..READERS + WRITERS).map(|_| AtomicUsize::new(0)).collect();
    let client = async |(number, successes): (usize, &AtomicUsize)| {
        while !stop.is_cancelled() {
            let envelope = (number >= READERS).then(|| key(keys.fetch_add(1, Ordering::Relaxed)));
            while !match &envelope {
                None => sqlx::query("SELECT pg_sleep(0.01)").execute(store.pool()).await.is_ok(),
                Some(envelope) => {
                    match credit(&store, envelope.clone(), change(number % 4)).await {
                        Ok(_) => true,
                        Err(error) if error.failure().unwrap().is_retryable() => false,
                        Err(error) => panic!("{error:?}"),
                    }
                }
            } {
                pause(50).await;
            }
            successes.fetch_add(1, Ordering::Relaxed);
        }
    };
    // Twice, since one answer may have been on its way.
    let until_each_succeeds = async |clients: &[AtomicUsize]| {
        let count = |client: &AtomicUsize| client.load(Ordering::Relaxed);
        let before: Vec<_> = clients.iter().map(count).collect();
        until(|| clients.iter().zip(&before).all(|(client, before)| count(client) > before + 1))
            .await;
    };
    let directing = async {
        until_each_succeeds(&successes).await;
        outage.await;
        let (returned, since) = (Instant::now(), Timestamp::now().unix_millis());
        let (reads, commands, events) = tokio::join!(
            async { (until_each_succeeds(&successes[..READERS]).await, returned.elapsed()).1 },
            async { (until_each_succeeds(&successes[READERS..]).await, returned.elapsed()).1 },
            async {
                until(|| inbox.last_id().is_some_and(|id| millis_of(&id) > since)).await;
                returned.elapsed()
            },
        );
        println!("{name}: reads {reads:.1?}, commands {commands:.1?}, events {events:.1?}");
        stop.cancel();
    };
    soon(async { tokio::join!(join_all(successes.iter().enumerate().map(client)), directing) })
        .await;
    relay.stop().await;

    let balance = sql_on(&store, "SELECT sum(balance) FROM account").await;
    assert_eq!(balance, [keys.into_inner().to_string()]);
    let whole_pool = try_join_all((0..20).map(|_| store.pool().acquire())).await;
    drop(whole_pool.expect("a lost connection still holds its place"));
    soon(store.close()).await;
}

/// When a UUIDv7 was made.
fn millis_of(id: &str) -> i64 {
    (id.parse::<uuid::Uuid>().unwrap().as_u128() >> 80) as i64
}

async fn assert_recovers_from(fault: Fault) {
    let db = Db::new().await;
    let link = Link::to(&db.url).await;
    assert_recovers(&format!("{fault:?}"), &link.detour(&db.url), link.suffer(fault)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn everything_resumes_after_a_silent_failover() {
    assert_recovers_from(Fault::Failover).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn everything_resumes_after_a_failover_that_swallows_new_connections_too() {
    assert_recovers_from(Fault::SlowFailover).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn everything_resumes_after_a_stall() {
    assert_recovers_from(Fault::Stall).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn everything_resumes_after_a_hangup() {
    assert_recovers_from(Fault::Hangup).await;
}

#[tokio::test]
#[ignore = "needs PgBouncer: use scripts/with-servers"]
async fn everything_resumes_after_two_failovers_of_a_pooler() {
    let database = OwnDatabase::create("TEST_POSTGRES_URL").await;
    let url = database.at("TEST_PGBOUNCER_URL");
    let link = Link::to(&url).await;
    let outage = async {
        link.suffer(Fault::Failover).await;
        pause(4_000).await;
        link.suffer(Fault::Failover).await;
    };
    assert_recovers("Two failovers of PgBouncer", &link.detour(&url), outage).await;
}

#[cfg(feature = "postgres-tls")]
#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn everything_resumes_after_a_restart() {
    let server = TlsPostgres::reserve();
    let url = OwnDatabase::create("TEST_TLS_POSTGRES_URL").await.at("TEST_TLS_POSTGRES_URL");
    assert_recovers("Restart", &url, server.restart()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_long_query_outlasts_a_stall_and_the_end_of_idle_sessions() {
    let db = Db::new().await;
    let link = Link::to(&db.url).await;
    let store = PostgresStore::connect(&link.detour(&db.url)).await.unwrap();
    let mut connection = store.pool().acquire().await.unwrap();
    let disturbances = async {
        link.suffer(Fault::Stall).await;
        pause(500).await;
        db.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE application_name = current_setting('application_name') AND state = 'idle'",
        )
        .await;
    };
    let long = sqlx::query("SELECT pg_sleep(11)").execute(&mut *connection);
    soon(async { tokio::join!(long, disturbances) }).await.0.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_store_that_is_closed_or_dropped_leaves_no_session() {
    let db = Db::new().await;
    let name = format!("other_{}", uuid::Uuid::now_v7().simple());
    let sessions =
        format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{name}'");
    for closes in [true, false] {
        let url = format!("{}&application_name={name}", db.url);
        let store = PostgresStore::connect(&url).await.unwrap();
        sql_on(&store, "SELECT 1").await;
        let _kept = if closes { Some((store.close().await, store)) } else { (drop(store), None).1 };
        soon(async {
            while db.number(&sessions).await > 0 {
                pause(10).await;
            }
        })
        .await;
    }
}
