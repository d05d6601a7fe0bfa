//! A fresh database for each test, behind one interface.

use std::path::Path;

use netscript_commands::{Dialect, SqlStore};
use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, Row};
use tempfile::TempDir;

use crate::support::{tls_file, variable};

pub(super) const CREATE_ACCOUNTS: &str = "CREATE TABLE IF NOT EXISTS account (name text PRIMARY KEY, balance bigint NOT NULL CHECK (balance > 0))";

pub(super) trait Backend: Dialect {
    const IS_POSTGRES: bool;

    async fn create(folder: &Path) -> String;

    async fn open(url: &str) -> SqlStore<Self>;

    /// The rows of a script as text, with `|` between the columns and `-` for NULL.
    fn lines(
        connection: &mut Self::Connection,
        sql: String,
    ) -> impl Future<Output = sqlx::Result<Vec<String>>> + Send;
}

macro_rules! concrete_methods {
    () => {
        async fn open(url: &str) -> SqlStore<Self> {
            SqlStore::<Self>::connect(url).await.unwrap()
        }

        async fn lines(
            connection: &mut Self::Connection,
            sql: String,
        ) -> sqlx::Result<Vec<String>> {
            let rows =
                sqlx::Executor::fetch_all(connection, sqlx::raw_sql(AssertSqlSafe(sql))).await?;
            let line = |row: &Self::Row| {
                let cell =
                    |column| row.get_unchecked::<Option<String>, _>(column).unwrap_or("-".into());
                (0..row.len()).map(cell).collect::<Vec<_>>().join("|")
            };
            Ok(rows.iter().map(line).collect())
        }
    };
}

#[cfg(feature = "sqlite")]
impl Backend for sqlx::Sqlite {
    const IS_POSTGRES: bool = false;

    async fn create(folder: &Path) -> String {
        format!("sqlite:{}/test.db", folder.display())
    }

    concrete_methods!();
}

#[cfg(feature = "postgres")]
impl Backend for sqlx::Postgres {
    const IS_POSTGRES: bool = true;

    async fn create(_: &Path) -> String {
        let url = variable("TEST_POSTGRES_URL");
        let schema = format!("test_{}", uuid::Uuid::now_v7().simple());
        let mut connection = <sqlx::PgConnection as sqlx::Connection>::connect(&url).await.unwrap();
        Self::lines(&mut connection, format!("CREATE SCHEMA {schema}")).await.unwrap();
        format!("{url}?sslmode=disable&application_name={schema}&options=-csearch_path%3D{schema}")
    }

    concrete_methods!();
}

pub(super) struct Db<B: Backend> {
    pub(super) url: String,
    pub(super) store: SqlStore<B>,
    _folder: TempDir,
}

impl<B: Backend> Db<B> {
    pub(super) async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let url = B::create(folder.path()).await;
        let store = B::open(&url).await;
        store.migrate_with(&[CREATE_ACCOUNTS]).await.unwrap();
        Self { url, store, _folder: folder }
    }

    /// A store that shares nothing but the database, like one in another process.
    pub(super) async fn replica(&self) -> SqlStore<B> {
        B::open(&self.url).await
    }

    pub(super) async fn pool_of_one(&self) -> SqlStore<B> {
        SqlStore::new(PoolOptions::new().max_connections(1).connect(&self.url).await.unwrap())
    }

    pub(super) async fn sql(&self, sql: impl Into<String>) -> Vec<String> {
        sql_on(&self.store, sql).await
    }

    pub(super) async fn number(&self, sql: &str) -> usize {
        self.sql(sql).await[0].parse().unwrap()
    }

    /// The sum of the balances, then the numbers of receipts, audit rows and outbox rows.
    pub(super) async fn totals(&self) -> String {
        let totals = "SELECT (SELECT coalesce(sum(balance), 0) FROM account),
            (SELECT count(*) FROM netscript_command_receipt),
            (SELECT count(*) FROM netscript_command_audit),
            (SELECT count(*) FROM netscript_command_outbox)";
        self.sql(totals).await.remove(0)
    }

    pub(super) async fn assert_applied(&self, commands: usize) {
        assert_eq!(self.totals().await, vec![commands.to_string(); 4].join("|"));
    }
}

pub(super) async fn sql_on<B: Backend>(store: &SqlStore<B>, sql: impl Into<String>) -> Vec<String> {
    B::lines(&mut store.pool().acquire().await.unwrap(), sql.into()).await.unwrap()
}

/// A whole database, for where a schema will not do.
pub(super) struct OwnDatabase {
    pub(super) name: String,
}

#[cfg(feature = "postgres")]
impl OwnDatabase {
    pub(super) async fn create(server_variable: &str) -> Self {
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        let server = sqlx::Postgres::open(&variable(server_variable)).await;
        sql_on(&server, format!("CREATE DATABASE {name}")).await;
        Self { name }
    }

    /// Its URL on that server or pooler.
    pub(super) fn at(&self, server_variable: &str) -> String {
        format!("{}/{}", variable(server_variable).rsplit_once('/').unwrap().0, self.name)
    }
}

/// The use of the PostgreSQL with TLS, which one test has at a time, so that it may restart it.
pub(super) struct TlsPostgres {
    _lock: std::fs::File,
}

impl TlsPostgres {
    pub(super) fn reserve() -> Self {
        let lock = std::fs::File::open(tls_file("server.pem")).unwrap();
        lock.lock().unwrap();
        Self { _lock: lock }
    }

    pub(super) async fn restart(&self) {
        let mut restart = std::process::Command::new(variable("TEST_TLS_POSTGRES_RESTART"));
        let status = tokio::task::spawn_blocking(move || restart.status()).await;
        assert!(status.unwrap().unwrap().success());
    }
}
