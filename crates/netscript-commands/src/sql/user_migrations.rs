//! An application's own migrations, which sqlx keeps track of.

use std::time::Duration;

use sqlx::migrate::{Migrate, MigrateError, Migration, Migrator};
use tokio::time::sleep;

use super::errors::Cause;
use super::session::Session;
use super::{Dialect, SqlStore};

/// A replica asks for its turn again and again. Were it to wait in a query, `CREATE INDEX
/// CONCURRENTLY` would in turn wait for that query, and PostgreSQL would end one of the two.
const PAUSE: Duration = Duration::from_millis(50);

impl<DB: Dialect<Connection: Migrate>> SqlStore<DB> {
    /// Does what [`migrate`](Self::migrate) does, then applies those of your own migrations that
    /// the database lacks, as in `run_migrations(&sqlx::migrate!())`.
    ///
    /// Each has a transaction of its own, under a lock, so several processes may call this at
    /// once. On SQLite, one that starts with `-- no-transaction` has no lock.
    ///
    /// A newest file that has only `--` comments, or nothing, is left for a later start.
    ///
    /// Fails if a migration does, or if one that was applied has been changed or removed.
    pub async fn run_migrations(&self, migrator: &Migrator) -> Result<(), MigrateError> {
        self.migrate().await?;
        let upwards = migrator.iter().filter(|it| !it.migration_type.is_down_migration());
        for migration in upwards.filter(|it| !is_unwritten(it)) {
            // `run_direct` is sqlx's way around `run_to`, whose future is not `Send`.
            let up_to = Some(migration.version);
            if migration.no_tx {
                let mut connection = self.pool.acquire().await?;
                let turn = DB::MIGRATION_TURN;
                // A failure, or a future that is dropped, would leave locks on it.
                turn.iter().for_each(|_| connection.close_on_drop());
                while let Some(turn) = &turn
                    && DB::fetch(&mut connection, turn.for_session, &[]).await?.is_empty()
                {
                    sleep(PAUSE).await;
                }
                let applied = migrator.run_direct(up_to, &mut *connection, false).await;
                let released = match turn {
                    Some(turn) => DB::fetch(&mut connection, turn.release, &[]).await.map(drop),
                    None => Ok(()),
                };
                applied.and(released.map_err(Into::into))?;
            } else {
                let mut session = self.turn_in_a_transaction().await?;
                migrator.run_direct(up_to, session.connection(), false).await?;
                session.commit().await?;
            }
        }
        Ok(())
    }

    async fn turn_in_a_transaction(&self) -> sqlx::Result<Session<DB>> {
        loop {
            let begun = Session::begin(self, DB::BEGIN_MIGRATION).await;
            if let Some(mut session) = unless_busy(begun)? {
                let Some(turn) = DB::MIGRATION_TURN else { return Ok(session) };
                if !session.fetch(turn.for_transaction, &[]).await?.is_empty() {
                    return Ok(session);
                }
                session.rollback().await;
            }
            sleep(PAUSE).await;
        }
    }
}

/// On SQLite, another replica's migration can outlast the wait for the write lock.
fn unless_busy<T>(outcome: sqlx::Result<T>) -> sqlx::Result<Option<T>> {
    match outcome {
        Err(error) if Cause::of(&error) == Cause::Busy => {
            tracing::warn!("Migrations wait for another process, which holds the write lock");
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

/// Editors and `sqlx migrate add` make the file first, and a watcher restarts the service at once.
/// If that counted as applied, the statements that follow would be a forbidden change.
fn is_unwritten(migration: &Migration) -> bool {
    migration.sql.as_str().lines().map(str::trim).all(|it| it.is_empty() || it.starts_with("--"))
}
