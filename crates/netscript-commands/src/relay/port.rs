//! The port between the relay and a database.

use super::{Acceptance, FailureClass};
use crate::store::{OutboxRow, Provider};
use crate::{Failure, Timestamp};

/// A store whose outbox a relay can drain. Every time comes from the relay's clock.
pub trait OutboxStore: Send + Sync + 'static {
    /// The kind of database, for spans.
    fn provider(&self) -> Provider;

    /// Atomically leases the oldest pending rows that are due and under no live lease, and counts
    /// an attempt for each.
    fn claim(&self, lease: &Lease) -> impl Future<Output = Result<Vec<LeasedRow>, Failure>> + Send;

    /// Records results and clears their leases, and gives the ids of the rows that it changed.
    ///
    /// A row changes only if it is pending, has this `token`, and its lease ends after `now`.
    /// One that is [handed back](Disposition::HandedBack) may have an expired lease.
    fn settle(
        &self,
        token: &str,
        now: Timestamp,
        settlements: &[Settlement],
    ) -> impl Future<Output = Result<Vec<String>, Failure>> + Send;

    /// Completes when this process has made rows due since it last completed. By default, never.
    fn rows_due(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }
}

/// A request for rows. Only a relay makes one, so its values are within their bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub(super) token: String,
    pub(super) limit: usize,
    pub(super) now: Timestamp,
    pub(super) until: Timestamp,
}

impl Lease {
    /// The token that marks the rows as this drain's.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// The most rows to lease.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// The time by which rows are due and other leases have expired.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// When this lease ends.
    pub fn until(&self) -> Timestamp {
        self.until
    }
}

/// A leased row as it is stored, unchecked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeasedRow {
    /// The columns that the command wrote.
    pub row: OutboxRow,
    /// The attempts so far, this one included.
    pub attempt_count: i64,
    /// The lease's token.
    pub claim_token: String,
    /// When the lease ends.
    pub claim_until: Timestamp,
}

/// The result for one leased row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settlement {
    pub(super) id: String,
    pub(super) disposition: Disposition,
}

impl Settlement {
    /// The row's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What becomes of the row.
    pub fn disposition(&self) -> &Disposition {
        &self.disposition
    }
}

/// What becomes of a leased row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Disposition {
    /// The sink took it.
    Published(Option<Acceptance>),
    /// It failed, and is due again at this time.
    Retry(FailureClass, Timestamp),
    /// It failed, and is not tried again unless redriven.
    Terminal(FailureClass),
    /// It never reached its sink, so its attempt is refunded.
    HandedBack,
}
