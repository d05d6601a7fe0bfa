//! Tests on real databases.

/// Runs each named `async fn(Db<B>)` as a test on SQLite and as another on PostgreSQL.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod on_sqlite {
            $(#[tokio::test]
            async fn $test() {
                $crate::support::soon(super::$test($crate::sql::Db::<sqlx::Sqlite>::new().await)).await;
            })*
        }

        #[cfg(feature = "postgres")]
        mod on_postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL: use scripts/with-servers"]
            async fn $test() {
                $crate::support::soon(super::$test($crate::sql::Db::<sqlx::Postgres>::new().await)).await;
            })*
        }
    };
}

mod bank;
mod database;
mod event_kit;
mod link;
mod relay_kit;

mod cancellation;
mod commands;
mod conformance;
#[cfg(feature = "postgres")]
mod connecting;
mod consumers;
mod dead_letters;
mod feeds;
mod lanes;
mod leases;
mod maintenance;
#[cfg(all(feature = "nats", feature = "sqlite"))]
mod nats;
#[cfg(all(feature = "nats", feature = "sqlite"))]
mod nats_server;
#[cfg(feature = "postgres")]
mod outages;
mod overload;
mod ownership;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_log;
#[cfg(feature = "postgres")]
mod proxy;
mod pruning;
mod relay;
#[cfg(feature = "sqlite")]
mod relay_policy;
mod rollouts;
#[cfg(feature = "sqlite")]
mod sink_outages;
#[cfg(feature = "sqlite")]
mod sqlite;
mod subscriptions;
mod upgrade;
mod user_migrations;
#[cfg(all(feature = "webhook", feature = "sqlite"))]
mod webhook;
#[cfg(all(feature = "webhook", feature = "sqlite"))]
mod webhook_receiver;

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use self::database::{Backend, Db};

/// Polls `work` until it ends or has had to wait more than `waits` times.
async fn poll_through<T>(waits: usize, work: impl Future<Output = T>) -> Option<T> {
    let (mut work, mut waited) = (pin!(work), 0..waits);
    poll_fn(|cx| match work.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending if waited.next().is_some() => Poll::Pending,
        Poll::Pending => Poll::Ready(None),
    })
    .await
}

async fn pause(millis: u64) {
    tokio::time::sleep(std::time::Duration::from_millis(millis)).await;
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        pause(10).await;
    }
}
