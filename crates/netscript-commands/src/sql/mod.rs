//! The stores on sqlx. The logic is written once; a [`Dialect`] supplies the SQL that differs.

mod dialect;
mod driver;
mod errors;
mod maintenance;
mod outbox;
#[cfg(feature = "postgres")]
mod postgres;
mod queue;
mod session;
#[cfg(feature = "sqlite")]
mod sqlite;
mod transaction;
mod user_migrations;

use std::fmt;
use std::sync::Arc;

use sqlx::Pool;
use tokio::sync::{Mutex, Notify};

pub use self::dialect::Dialect;
use self::queue::Queue;
use self::session::Session;

/// The store on PostgreSQL. Handlers get a `&mut PgConnection` inside the command's transaction.
#[cfg(feature = "postgres")]
pub type PostgresStore = SqlStore<sqlx::Postgres>;

/// The store on SQLite. Handlers get a `&mut SqliteConnection` inside the command's transaction.
#[cfg(feature = "sqlite")]
pub type SqliteStore = SqlStore<sqlx::Sqlite>;

/// Receipts, audit rows and the outbox, in the database that holds your own tables.
///
/// Give clones of one store to the executor and the relay: they share the pool, and a commit
/// then wakes the relay at once.
pub struct SqlStore<DB: Dialect> {
    /// In an `Arc`, so that what watches the pool can refer to it without keeping it open.
    pool: Arc<Pool<DB>>,
    /// Where transactions come from: `pool` itself, unless SQLite has a connection set aside.
    write_pool: Pool<DB>,
    /// The queue for the write lock, on a database that has only one.
    writers: Option<Arc<Mutex<()>>>,
    commands: Arc<Queue>,
    /// Whether the server can be asked to end a statement whose client has gone.
    notices_hangups: bool,
    rows_due: Arc<Notify>,
    /// An unused connection, without which an in-memory database could vanish with the pool's last.
    anchor: Option<Arc<Mutex<DB::Connection>>>,
}

impl<DB: Dialect> SqlStore<DB> {
    /// The SQL that creates the tables, for your own migration tool. Safe to apply twice.
    pub const MIGRATION: &'static str = DB::MIGRATION;

    /// The version of the table layout that [`MIGRATION`](Self::MIGRATION) creates.
    pub const LAYOUT_VERSION: u32 = 1;

    /// A store on a pool of your own. It opens no connection and creates no table.
    pub fn new(pool: Pool<DB>) -> Self {
        let connections = if DB::SINGLE_WRITER { 1 } else { pool.options().get_max_connections() };
        Self {
            write_pool: pool.clone(),
            pool: Arc::new(pool),
            commands: Arc::new(Queue::for_connections(connections)),
            notices_hangups: false,
            writers: DB::SINGLE_WRITER.then(Arc::default),
            rows_due: Arc::default(),
            anchor: None,
        }
    }

    /// The pool, for reads and for your own migrations.
    pub fn pool(&self) -> &Pool<DB> {
        &self.pool
    }

    /// Creates the tables that are missing. Several processes may call this at once.
    pub async fn migrate(&self) -> Result<(), sqlx::Error> {
        self.migrate_with(&[]).await
    }

    /// Like [`migrate`](Self::migrate), then runs your own `scripts` in the same transaction and
    /// under the same lock. They run on every call, so write them with `IF NOT EXISTS`.
    pub async fn migrate_with(&self, scripts: &[&'static str]) -> Result<(), sqlx::Error> {
        let mut session = Session::begin(self, DB::BEGIN_MIGRATION).await?;
        for script in [DB::MIGRATION].iter().chain(scripts) {
            DB::run_script(session.connection(), script).await?;
        }
        session.commit().await
    }

    /// Closes the pool for every clone, once running transactions have ended.
    pub async fn close(&self) {
        tokio::join!(self.write_pool.close(), self.pool.close());
    }
}

impl<DB: Dialect> Clone for SqlStore<DB> {
    fn clone(&self) -> Self {
        Self {
            pool: self.pool.clone(),
            write_pool: self.write_pool.clone(),
            writers: self.writers.clone(),
            commands: self.commands.clone(),
            notices_hangups: self.notices_hangups,
            rows_due: self.rows_due.clone(),
            anchor: self.anchor.clone(),
        }
    }
}

impl<DB: Dialect> fmt::Debug for SqlStore<DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore").field("database", &DB::NAME).finish_non_exhaustive()
    }
}
