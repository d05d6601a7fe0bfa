//! An application's own migrations, which sqlx keeps track of.

use sqlx::migrate::{Migrate, MigrateError, Migrator};

use super::session::Session;
use super::{Dialect, SqlStore};

impl<DB: Dialect<Connection: Migrate>> SqlStore<DB> {
    /// Does what [`migrate`](Self::migrate) does, then applies those of your own migrations that
    /// the database lacks, as in `run_migrations(&sqlx::migrate!())`.
    ///
    /// Each has a transaction of its own, under a lock, so several processes may call this at
    /// once. One that starts with `-- no-transaction` has only sqlx's lock, which on SQLite is none.
    ///
    /// Fails if a migration does, or if one that was applied has been changed or removed.
    pub async fn run_migrations(&self, migrator: &Migrator) -> Result<(), MigrateError> {
        self.migrate().await?;
        for migration in migrator.iter() {
            // `run_direct` is sqlx's way around `run_to`, whose future is not `Send`.
            let up_to = Some(migration.version);
            if migration.migration_type.is_down_migration() {
                continue;
            } else if migration.no_tx {
                let mut connection = self.pool.acquire().await?;
                let applied = migrator.run_direct(up_to, &mut *connection, false).await;
                // A failure leaves sqlx's lock on the connection.
                applied.inspect_err(|_| connection.close_on_drop())?;
            } else {
                let mut session = Session::begin(self, DB::BEGIN_MIGRATION).await?;
                migrator.run_direct(up_to, session.connection(), false).await?;
                session.commit().await?;
            }
        }
        Ok(())
    }
}
