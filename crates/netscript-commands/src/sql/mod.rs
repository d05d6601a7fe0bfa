//! The stores on sqlx. The logic is written once; a [`Dialect`] supplies the SQL that differs.

mod dialect;
mod driver;
mod errors;
mod events;
mod layout;
mod maintenance;
mod outbox;
mod owner;
#[cfg(feature = "postgres")]
mod postgres;
mod queue;
mod session;
#[cfg(feature = "sqlite")]
mod sqlite;
mod transaction;
mod user_migrations;
mod wakeups;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use sqlx::Pool;
use tokio::sync::Mutex;

pub use self::dialect::Dialect;
pub(crate) use self::events::{Source, Subscribed};
pub use self::maintenance::{Entry, EntryState, Selection};
use self::owner::Owner;
use self::queue::Queue;
use self::session::Session;
use self::wakeups::Wakeups;
use crate::relay::Recipient;

/// The store on PostgreSQL. Handlers get a `&mut PgConnection` inside the command's transaction.
#[cfg(feature = "postgres")]
pub type PostgresStore = SqlStore<sqlx::Postgres>;

/// The store on SQLite. Handlers get a `&mut SqliteConnection` inside the command's transaction.
#[cfg(feature = "sqlite")]
pub type SqliteStore = SqlStore<sqlx::Sqlite>;

/// Receipts, audit rows, events and the outbox, in the database that holds your own tables.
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
    owner: Owner,
    /// The services and destinations that this store has recorded as having a relay.
    announced: Arc<Mutex<BTreeSet<Recipient>>>,
    /// For each service, the position up to which its relay has no event left to prune.
    tidied: Arc<Mutex<BTreeMap<String, i64>>>,
    wakeups: Arc<Wakeups>,
    /// An unused connection, without which an in-memory database could vanish with the pool's last.
    anchor: Option<Arc<Mutex<DB::Connection>>>,
}

impl<DB: Dialect> SqlStore<DB> {
    /// The SQL that creates the tables, for your own migration tool. On PostgreSQL it is safe to
    /// apply twice. On SQLite it adds a column, so apply it once.
    pub const MIGRATION: &'static str = DB::MIGRATION;

    /// The version of the table layout that [`MIGRATION`](Self::MIGRATION) creates.
    pub const LAYOUT_VERSION: u32 = 2;

    /// A store on a pool of your own. It opens no connection and creates no table.
    pub fn new(pool: Pool<DB>) -> Self {
        let connections = if DB::SINGLE_WRITER { 1 } else { pool.options().get_max_connections() };
        Self {
            write_pool: pool.clone(),
            pool: Arc::new(pool),
            commands: Arc::new(Queue::for_connections(connections)),
            notices_hangups: false,
            writers: DB::SINGLE_WRITER.then(Arc::default),
            owner: Owner::default(),
            announced: Arc::default(),
            tidied: Arc::default(),
            wakeups: Arc::default(),
            anchor: None,
        }
    }

    /// States whose messages and events these are. By default they belong to the service whose
    /// procedure or relay uses the store.
    ///
    /// A worker that relays for a service needs this, and so does a service that has been renamed.
    #[must_use]
    pub fn with_service(mut self, name: impl Into<String>) -> Self {
        self.owner.stated = Some(name.into());
        self
    }

    /// The pool, for reads and for your own migrations.
    pub fn pool(&self) -> &Pool<DB> {
        &self.pool
    }

    /// Like [`migrate`](Self::migrate), then runs your own `scripts` in one transaction and
    /// under the same lock. They run on every call, so write them with `IF NOT EXISTS`. Fails as
    /// `migrate` does, or if a script does.
    pub async fn migrate_with(&self, scripts: &[&'static str]) -> Result<(), sqlx::Error> {
        // Apart, or a script could wait for a command that waits for the outbox that we hold.
        self.migrate().await?;
        let mut session = Session::begin(self, DB::BEGIN_MIGRATION).await?;
        for script in scripts {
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
            owner: self.owner.clone(),
            announced: self.announced.clone(),
            tidied: self.tidied.clone(),
            wakeups: self.wakeups.clone(),
            anchor: self.anchor.clone(),
        }
    }
}

impl<DB: Dialect> fmt::Debug for SqlStore<DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore").field("database", &DB::NAME).finish_non_exhaustive()
    }
}
