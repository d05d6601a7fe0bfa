//! The port between the executor and a database. Only the author of a store needs this module.
//!
//! The executor drives a transaction that it owns, so a store cannot run a handler twice or
//! succeed without running it.

mod capabilities;
mod rows;

use std::time::Duration;

pub use self::capabilities::{Capabilities, Provider};
pub use self::rows::{
    AuditRow, Completion, EventRow, Origin, OutboxRow, Receipt, ReceiptClaim, StoredReceipt,
};
use crate::{Failure, Isolation, StorePhase};

/// A database that commits a handler's writes, its records and its receipt together.
///
/// Check an implementation with `testing::run_conformance`.
pub trait Store: Send + Sync + 'static {
    /// What a handler writes through.
    type Connection: Send;

    /// An open transaction.
    type Transaction: Transaction<Connection = Self::Connection>;

    /// What the store can do.
    fn capabilities(&self) -> Capabilities;

    /// The service that owns what is written for `caller`. By default, the caller's own.
    fn owner(&self, caller: Option<&str>) -> Option<String> {
        caller.map(str::to_owned)
    }

    /// Opens a transaction. Fails if the database does, or if none can be had in time.
    fn begin(
        &self,
        options: TransactionOptions,
    ) -> impl Future<Output = Result<Self::Transaction, Failure>> + Send;
}

/// One command's transaction. Dropping it, or any of its futures, must roll it back.
///
/// A store may hold rows back to write them together, as long as they are part of the commit.
pub trait Transaction: Send {
    /// What a handler writes through.
    type Connection;

    /// The handler's view of this transaction.
    fn connection(&mut self) -> &mut Self::Connection;

    /// Takes the key, or reports who has it. After [`Claim::Busy`] only a rollback follows. Fails
    /// if the database does.
    fn claim_receipt(
        &mut self,
        claim: &ReceiptClaim,
    ) -> impl Future<Output = Result<Claim, Failure>> + Send;

    /// Adds audit rows, possibly none. Fails if the database does.
    fn append_audit(
        &mut self,
        rows: Vec<AuditRow>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Adds outbox rows, possibly none. Fails if the database does.
    fn append_outbox(
        &mut self,
        rows: Vec<OutboxRow>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Names the service that owns the outbox rows and the events. By default it is not kept.
    fn set_owner(&mut self, _service: String) {}

    /// Adds one event or more. By default a store has no place for them, and fails.
    fn append_events(
        &mut self,
        _rows: Vec<EventRow>,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async {
            Err(Failure::store(StorePhase::Flush, false).caused_by("the store keeps no events"))
        }
    }

    /// Stores the response in the receipt that this transaction claimed. Fails if the database
    /// does.
    fn complete_receipt(
        &mut self,
        completion: Completion,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Commits, or else rolls back. A claim that was not completed is `receipt_corrupt`.
    fn commit(self) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Rolls back. If that fails, the store must discard the connection.
    fn rollback(self) -> impl Future<Output = ()> + Send;
}

/// How the executor wants a transaction opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TransactionOptions {
    pub(crate) isolation: Option<Isolation>,
    pub(crate) claim_wait: Duration,
    /// About how much memory the command's input holds while it waits.
    pub(crate) input_bytes: usize,
    /// The relay has bounded how many of these there are, so they skip the commands' queue.
    pub(crate) is_relayed: bool,
}

impl TransactionOptions {
    /// After this long the executor drops a transaction, or its wait for one.
    pub const TIMEOUT: Duration = Duration::from_secs(5);

    /// One of the store's selectable levels, or `None` for its default.
    pub fn isolation(&self) -> Option<Isolation> {
        self.isolation
    }

    /// How long a claim waits for a running duplicate.
    pub fn claim_wait(&self) -> Duration {
        self.claim_wait
    }
}

/// The answer to a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The key is this transaction's.
    Execute {
        /// The id of the new receipt, which becomes the execution id.
        receipt_id: String,
    },
    /// The same request has committed before.
    Replay(StoredReceipt),
    /// The key's receipt does not [answer](StoredReceipt::answers) the claim. The executor looks
    /// whether it is for the same request as TypeScript spells it.
    Differs(StoredReceipt),
    /// Another request has committed under this key.
    Mismatch,
    /// Another transaction holds the key.
    Busy {
        /// How long to wait before asking again.
        retry_after_ms: Option<u32>,
    },
}
