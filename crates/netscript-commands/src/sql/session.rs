use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sqlx::SqlStr;
use sqlx::pool::PoolConnection;
use sqlx_core::transaction::TransactionManager;
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, timeout};

use super::driver::Param;
use super::errors::{Cause, failure};
use super::{Dialect, SqlStore};
use crate::store::TransactionOptions;
use crate::{Failure, StorePhase};

/// A transaction on a pooled connection, which goes back to the pool only after the database has
/// confirmed the transaction's end. In every other case it is closed.
pub(super) struct Session<DB: Dialect> {
    connection: PoolConnection<DB>,
    ended: bool,
    progress: Arc<Progress>,
    _write_turn: Option<OwnedMutexGuard<()>>,
}

/// What a session tells the hooks on its connection, which run on another thread.
#[derive(Debug, Default)]
pub struct Progress {
    /// The session itself is ending the transaction, or has.
    pub(super) ending: AtomicBool,
    /// The session was dropped in the middle.
    pub(super) abandoned: AtomicBool,
}

impl<DB: Dialect> Session<DB> {
    pub(super) async fn begin(store: &SqlStore<DB>, statement: &'static str) -> sqlx::Result<Self> {
        // Writers queue in order, and without a connection, so that they never starve readers.
        let _write_turn = match &store.writers {
            Some(writers) => Some(writers.clone().lock_owned().await),
            None => None,
        };
        let connection = store.write_pool.acquire().await?;
        let mut session = Self { connection, ended: false, progress: Arc::default(), _write_turn };
        DB::supervise(&mut session.connection, &session.progress).await?;

        // Through the manager, so that a handler's own `begin` becomes a savepoint.
        let patience = Patience::new();
        while let Err(error) = DB::TransactionManager::begin(
            &mut session.connection,
            Some(SqlStr::from_static(statement)),
        )
        .await
        {
            patience.outwait(error).await?;
        }
        Ok(session)
    }

    /// A session for several queries, each of which sees what has committed by then.
    pub(super) async fn reading(store: &SqlStore<DB>) -> sqlx::Result<Self> {
        if !DB::SINGLE_WRITER {
            return Self::begin(store, DB::BEGIN_UPKEEP).await;
        }
        // There is no transaction, which on SQLite would keep its first view.
        let connection = store.pool.acquire().await?;
        Ok(Self { connection, ended: true, progress: Arc::default(), _write_turn: None })
    }

    pub(super) fn connection(&mut self) -> &mut DB::Connection {
        &mut self.connection
    }

    pub(super) async fn fetch(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> sqlx::Result<Vec<DB::Row>> {
        let rows = DB::fetch(&mut self.connection, sql, params).await;
        if rows.as_ref().is_err_and(|error| Cause::of(error) == Cause::Disconnected) {
            self.connection.close_on_drop();
        }
        rows
    }

    /// False if a handler has left a savepoint open, or ended the transaction through sqlx.
    pub(super) fn is_outermost(&self) -> bool {
        DB::TransactionManager::get_transaction_depth(&self.connection) == 1
    }

    pub(super) async fn commit(mut self) -> sqlx::Result<()> {
        self.progress.ending.store(true, Ordering::Relaxed);
        if !self.ended {
            DB::TransactionManager::commit(&mut self.connection).await?;
        }
        self.ended = true;
        Ok(())
    }

    pub(super) async fn rollback(mut self) {
        self.progress.ending.store(true, Ordering::Relaxed);
        self.ended = self.is_outermost()
            && DB::TransactionManager::rollback(&mut self.connection).await.is_ok();
    }
}

impl<DB: Dialect> Drop for Session<DB> {
    fn drop(&mut self) {
        if !self.ended {
            self.progress.abandoned.store(true, Ordering::Relaxed);
            self.connection.close_on_drop();
        }
    }
}

/// Waits for another process's write lock up to the transaction timeout, whatever the pool's own
/// busy timeout is.
pub(super) struct Patience(Instant);

impl Patience {
    pub(super) fn new() -> Self {
        Self(Instant::now() + TransactionOptions::TIMEOUT)
    }

    /// Pauses if `error` is worth another try, and gives it back if not.
    pub(super) async fn outwait(&self, error: sqlx::Error) -> sqlx::Result<()> {
        if Cause::of(&error) != Cause::Busy || Instant::now() >= self.0 {
            return Err(error);
        }
        sleep(Duration::from_millis(1)).await;
        Ok(())
    }
}

impl<DB: Dialect> SqlStore<DB> {
    /// Runs one statement of the relay or of maintenance in a transaction of its own.
    pub(super) async fn write(
        &self,
        phase: StorePhase,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Vec<DB::Row>, Failure> {
        in_time(phase, async {
            let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
            let rows = session.fetch(sql, params).await?;
            session.commit().await.map(|()| rows)
        })
        .await
    }

    /// Runs one query, without queueing for the write lock.
    pub(super) async fn read(
        &self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Vec<DB::Row>, Failure> {
        in_time(StorePhase::Business, async {
            DB::fetch(&mut *self.pool.acquire().await?, sql, params).await
        })
        .await
    }
}

pub(super) async fn in_time<T>(
    phase: StorePhase,
    work: impl Future<Output = sqlx::Result<T>>,
) -> Result<T, Failure> {
    // Room to wait out one command that runs into its own timeout.
    let result = timeout(2 * TransactionOptions::TIMEOUT, work).await;
    result
        .map_err(|elapsed| Failure::store(phase, true).caused_by(elapsed))?
        .map_err(|error| failure(phase, error))
}
