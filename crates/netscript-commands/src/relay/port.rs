//! The port between the relay and a database.

use futures_util::{Stream, stream};

use super::{Acceptance, FailureClass};
use crate::store::{OutboxRow, Provider};
use crate::{Backlog, Failure, Timestamp};

/// A store whose outbox a relay can drain. Every time comes from the relay's clock.
pub trait OutboxStore: Send + Sync + 'static {
    /// The kind of database, for spans.
    fn provider(&self) -> Provider;

    /// Atomically leases the oldest pending rows of the lease's destination and service that are
    /// due and under no live lease, and counts an attempt for each. Fails if the database does.
    fn claim(&self, lease: &Lease) -> impl Future<Output = Result<Vec<LeasedRow>, Failure>> + Send;

    /// Records results and clears their leases, and gives the ids of the rows that it changed.
    ///
    /// A row changes only if it is pending, has this `token`, and its lease ends after `now`.
    /// One that is [handed back](Disposition::HandedBack) may have an expired lease. Fails if the
    /// database does.
    fn settle(
        &self,
        token: &str,
        now: Timestamp,
        settlements: &[Settlement],
    ) -> impl Future<Output = Result<Vec<String>, Failure>> + Send;

    /// Yields when this process has made rows due for `destination`. By default, never.
    fn rows_due(&self, _destination: &str) -> impl Stream<Item = ()> + Send {
        stream::pending()
    }

    /// Hears that a service runs a relay on this store.
    fn join_service(&self, _name: &str) {}

    /// Deletes what `service` has delivered to its `destinations` before `cutoff`. By default,
    /// nothing. Fails if the database does.
    fn tidy(
        &self,
        _service: Option<&str>,
        _destinations: &[&str],
        _cutoff: Timestamp,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// What waits for each destination and subscription, of every service. By default, none. Fails
    /// if the database does.
    fn backlogs(&self) -> impl Future<Output = Result<Vec<(Recipient, Backlog)>, Failure>> + Send {
        async { Ok(Vec::new()) }
    }
}

/// A sink or a subscription of one service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recipient {
    pub(crate) service: String,
    pub(crate) destination: String,
}

impl Recipient {
    /// `service` is empty for rows that have no owner.
    pub fn new(service: impl Into<String>, destination: impl Into<String>) -> Self {
        Self { service: service.into(), destination: destination.into() }
    }

    /// The service's name, which is empty for rows that have no owner.
    pub fn service(&self) -> &str {
        &self.service
    }

    /// The name of the sink or the subscription.
    pub fn destination(&self) -> &str {
        &self.destination
    }
}

/// A request for rows. Only a relay makes one, so its values are within their bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub(super) token: String,
    pub(super) service: Option<String>,
    pub(super) destination: String,
    pub(super) limit: usize,
    pub(super) now: Timestamp,
    pub(super) until: Timestamp,
}

impl Lease {
    /// The token that marks the rows as this drain's.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// The relay's service, if it has one.
    pub fn service(&self) -> Option<&str> {
        self.service.as_deref()
    }

    /// The destination whose rows are wanted.
    pub fn destination(&self) -> &str {
        &self.destination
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
    /// It never reached its sink, or a stop cut it short, so its attempt is refunded.
    HandedBack,
}
