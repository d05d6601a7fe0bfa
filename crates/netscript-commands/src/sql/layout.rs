//! Creates our tables, or brings them up to date, while other replicas serve.

use std::time::Duration;

use tokio::time::sleep;

use super::errors::Cause;
use super::session::Session;
use super::{Dialect, SqlStore};

const ATTEMPTS: u32 = 20;

impl<DB: Dialect> SqlStore<DB> {
    /// Creates the tables that are missing, and upgrades those of an earlier layout. Several
    /// processes may call this at once, also while an earlier release serves.
    ///
    /// It fails if the database does, or if a long transaction keeps the outbox locked for a minute.
    pub async fn migrate(&self) -> Result<(), sqlx::Error> {
        let is_locked = |error: &_| matches!(Cause::of(error), Cause::LockTimeout | Cause::Busy);
        for _ in 1..ATTEMPTS {
            match self.try_to_migrate().await {
                // The commands that queued behind the attempt go through meanwhile.
                Err(error) if is_locked(&error) => sleep(Duration::from_secs(1)).await,
                outcome => return outcome,
            }
        }
        self.try_to_migrate().await
    }

    async fn try_to_migrate(&self) -> Result<(), sqlx::Error> {
        let mut session = Session::begin(self, DB::BEGIN_MIGRATION).await?;
        let script = DB::pending_migration(session.connection()).await?;
        DB::run_script(session.connection(), script).await?;
        session.commit().await
    }
}
