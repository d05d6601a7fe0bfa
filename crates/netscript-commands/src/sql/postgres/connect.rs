//! Opens the pool, once the server has shown what it can do.

use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgConnection, PgPool, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor};
use tokio::time::timeout;

use super::failover::{Lifeline, answers};
use super::settings::Settings;
use super::{PostgresStore, notice_hangups};
use crate::store::TransactionOptions;

/// How long a server that is still starting is waited for.
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// The pool pings on release, so a connection in steady use needs no second ping.
const RECENTLY_USED: Duration = Duration::from_millis(50);

const OLD_POOLER: &str = "the connection pooler does not keep track of prepared statements. \
    Use PgBouncer 1.21 or later with `max_prepared_statements = 200` (the default since 1.24), \
    or set `pool_mode = session`";

impl PostgresStore {
    /// Connects with a pool of up to 20 connections, which recovers from a failover by itself.
    /// It creates no table.
    ///
    /// It takes what [`connect_options`](Self::connect_options) does, and the pool's size as
    /// `max_connections` or `Maximum Pool Size`. It waits up to 30 seconds for the server, and
    /// fails behind a pooler that would mix up prepared statements. It also fails if the string is
    /// invalid, or if the server stays away or refuses.
    pub async fn connect(connection_string: &str) -> Result<Self, sqlx::Error> {
        let Settings { options, max_connections } = read(connection_string)?;
        let examined = timeout(START_TIMEOUT, examine(&options)).await;
        let notices_hangups = examined.map_err(|_| sqlx::Error::PoolTimedOut)??;

        let (lifeline, watcher) = Lifeline::new(options.clone());
        let pool = PgPoolOptions::new()
            .max_connections(max_connections)
            // It also ends an attempt to connect that went out while the server was silent.
            .acquire_timeout(TransactionOptions::TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, usage| {
                Box::pin(async move {
                    if usage.idle_for > RECENTLY_USED {
                        answers(connection).await?;
                    }
                    Ok(true)
                })
            })
            .after_connect(move |connection, _| {
                let lifeline = lifeline.clone();
                Box::pin(async move {
                    lifeline.attach(connection).await;
                    Ok(())
                })
            });
        let store = Self { notices_hangups, ..Self::new(pool.connect_lazy_with(options)) };
        watcher.start(&store.pool).await?;
        Ok(store)
    }

    /// Reads a `postgres://` URL, or `Host=db;Database=shop;Username=app;Password=...` as Npgsql
    /// and Aspire write it, for a pool of your own.
    ///
    /// An unknown key is an error, which names it and quotes no value.
    pub fn connect_options(connection_string: &str) -> Result<PgConnectOptions, sqlx::Error> {
        Ok(read(connection_string)?.options)
    }
}

fn read(connection_string: &str) -> sqlx::Result<Settings> {
    let settings = Settings::parse(connection_string)?;
    // In this mode alone, sqlx leaves the choice of cryptography to rustls.
    #[cfg(feature = "postgres-tls")]
    if matches!(settings.options.get_ssl_mode(), sqlx::postgres::PgSslMode::VerifyCa) {
        netscript_outbound::ensure_crypto_provider();
    }
    Ok(settings)
}

/// Refuses an old pooler, and gives whether the server can notice that a client has hung up.
async fn examine(options: &PgConnectOptions) -> sqlx::Result<bool> {
    // A pool, since that tries again while the server starts.
    let mut first = PgPool::connect_lazy_with(options.clone()).acquire().await?.detach();
    let mut second = options.connect().await?;

    // Both give their first statement one name. An old pooler passes it on as it is, to whichever
    // session is free, where it is then taken or missing.
    for connection in [&mut first, &mut second] {
        let prepared = sqlx::query("SELECT $1").bind(1).execute(connection).await;
        prepared.map_err(|error| {
            match error.as_database_error().and_then(|error| error.code()) {
                Some(code) if matches!(&*code, "42P05" | "26000") => {
                    sqlx::Error::Configuration(OLD_POOLER.into())
                }
                _ => error,
            }
        })?;
    }
    second.close().await?;

    // Servers before version 14, and on Windows, refuse the setting.
    let tried = first.execute(concat!("BEGIN", notice_hangups!(), "; ROLLBACK")).await;
    let _ = PgConnection::close(first).await;
    match tried {
        Ok(_) => Ok(true),
        Err(sqlx::Error::Database(_)) => Ok(false),
        Err(error) => Err(error),
    }
}
