use std::time::Duration;

use crate::{Isolation, SetupError};

/// The kind of database behind a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// PostgreSQL.
    Postgres,
    /// SQL Server.
    Mssql,
    /// MySQL.
    Mysql,
    /// SQLite.
    Sqlite,
}

impl Provider {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Mssql => "mssql",
            Self::Mysql => "mysql",
            Self::Sqlite => "sqlite",
        }
    }
}

/// What a store can do, beyond the one atomic, interactive transaction that every store gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    provider: Provider,
    isolation_levels: &'static [Isolation],
    claim_wait_ms: (u32, u32),
    granularity_ms: u32,
}

impl Capabilities {
    /// A store with no selectable isolation level, whose claims never wait.
    pub const fn new(provider: Provider) -> Self {
        Self { provider, isolation_levels: &[], claim_wait_ms: (0, 0), granularity_ms: 1 }
    }

    /// Sets the levels that a definition may ask for.
    #[must_use]
    pub const fn with_isolation_levels(mut self, levels: &'static [Isolation]) -> Self {
        self.isolation_levels = levels;
        self
    }

    /// Sets the claim waits that the store can keep to, in milliseconds.
    ///
    /// # Panics
    ///
    /// Unless `min <= max` and both are multiples of a positive `granularity`.
    #[must_use]
    pub const fn with_claim_wait_ms(mut self, min: u32, max: u32, granularity: u32) -> Self {
        assert!(
            granularity > 0
                && min <= max
                && min.is_multiple_of(granularity)
                && max.is_multiple_of(granularity),
            "[netscript.command.executor] invalid receipt wait"
        );
        self.claim_wait_ms = (min, max);
        self.granularity_ms = granularity;
        self
    }

    /// The kind of database.
    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The levels that a definition may ask for.
    pub fn isolation_levels(&self) -> &'static [Isolation] {
        self.isolation_levels
    }

    /// As near to a second as the store allows: long enough for most duplicates to replay.
    pub(crate) fn default_claim_wait(&self) -> Duration {
        let (min, max) = self.claim_wait_ms;
        Duration::from_millis((1000 - 1000 % self.granularity_ms).clamp(min, max).into())
    }

    pub(crate) fn check_claim_wait(&self, wait: Duration) -> Result<(), SetupError> {
        let millis = |ms: u32| Duration::from_millis(ms.into());
        let (min, max) = self.claim_wait_ms;
        SetupError::new("executor", "invalid receipt wait").unless(
            (millis(min)..=millis(max)).contains(&wait)
                && wait.as_nanos().is_multiple_of(millis(self.granularity_ms).as_nanos()),
        )
    }
}
