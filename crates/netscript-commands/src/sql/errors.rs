//! What a driver's error means for a command.

use crate::{CommandError, Failure, StorePhase};

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(
    not(all(feature = "sqlite", feature = "postgres")),
    allow(dead_code, reason = "each database has causes of its own")
)]
pub(super) enum Cause {
    /// Waiting for a lock took too long.
    LockTimeout,
    /// SQLite's write lock is taken.
    Busy,
    /// The database gave up this transaction, and may accept it next time.
    Transient,
    /// There is no connection, or no longer one.
    Disconnected,
    /// An earlier error, which the handler swallowed, has ended the transaction.
    Aborted,
    Other,
}

impl Cause {
    pub(super) fn of(error: &sqlx::Error) -> Self {
        use sqlx::Error::*;

        match error {
            Io(_) | Tls(_) | PoolTimedOut | PoolClosed | WorkerCrashed => Self::Disconnected,
            #[cfg(feature = "postgres")]
            Database(error)
                if error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>().is_some() =>
            {
                super::postgres::cause(&error.code().unwrap_or_default())
            }
            #[cfg(feature = "sqlite")]
            Database(error) if error.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() => {
                super::sqlite::cause(&error.code().unwrap_or_default(), error.message())
            }
            _ => Self::Other,
        }
    }
}

pub(super) fn failure(phase: StorePhase, error: sqlx::Error) -> Failure {
    let retryable =
        matches!(Cause::of(&error), Cause::Busy | Cause::Transient | Cause::Disconnected);
    Failure::store(phase, retryable).caused_by(error)
}

/// A handler's failed statement: `store_failure` in the phase `business`, which is retryable
/// after a serialization failure, a deadlock or a lost connection.
impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        failure(StorePhase::Business, error)
    }
}

impl<E> From<sqlx::Error> for CommandError<E> {
    fn from(error: sqlx::Error) -> Self {
        Self::Failure(error.into())
    }
}
