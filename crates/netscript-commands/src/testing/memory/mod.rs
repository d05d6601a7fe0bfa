//! A store in memory, with controls for tests.

mod transaction;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

pub use self::transaction::MemoryConnection;
use super::lock;
use crate::store::{AuditRow, EventRow, OutboxRow, Receipt, ReceiptClaim};
use crate::{SetupError, Signal};

/// A store whose business state is a map of strings. Clones share one state.
///
/// A transaction works on a copy. If it wrote and anything else has committed since it began,
/// it fails with a retryable `store_failure`, even when the two touched different keys.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    committed: MemorySnapshot,
    revision: u64,
    /// The receipts that open transactions hold.
    claimed: HashSet<ReceiptKey>,
    barrier: Option<Barrier>,
}

type ReceiptKey = [String; 3];

fn receipt_key(claim: &ReceiptClaim) -> ReceiptKey {
    [claim.scope.clone(), claim.command_name.clone(), claim.key_hash.clone()]
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// A copy of what is committed.
    pub fn snapshot(&self) -> MemorySnapshot {
        lock(&self.0).committed.clone()
    }

    /// Holds the next transaction that is about to commit. Fails if a barrier is already waiting.
    pub fn hold_before_commit(&self) -> Result<CommitBarrier, SetupError> {
        let mut state = lock(&self.0);
        SetupError::new("testing", "a barrier is already armed").unless(state.barrier.is_none())?;
        Ok(CommitBarrier(state.barrier.insert(Barrier::default()).clone()))
    }

    /// Commits `receipt` unchecked, in place of any with its scope, name and key.
    pub fn seed_receipt(&self, receipt: Receipt) {
        self.change(|committed| {
            committed.receipts.retain(|old| receipt_key(&old.claim) != receipt_key(&receipt.claim));
            committed.receipts.push(receipt);
        });
    }

    /// Commits a business value at once, as a write that escaped its transaction would.
    pub fn write_outside_transaction(&self, key: &str, value: &str) {
        self.change(|committed| drop(committed.business.insert(key.to_owned(), value.to_owned())));
    }

    fn change(&self, change: impl FnOnce(&mut MemorySnapshot)) {
        let mut state = lock(&self.0);
        change(&mut state.committed);
        state.revision += 1;
    }
}

/// The contents of a [`MemoryStore`] at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemorySnapshot {
    business: BTreeMap<String, String>,
    receipts: Vec<Receipt>,
    audit: Vec<AuditRow>,
    outbox: Vec<OutboxRow>,
    events: Vec<EventRow>,
}

impl MemorySnapshot {
    /// What handlers wrote.
    pub fn business(&self) -> &BTreeMap<String, String> {
        &self.business
    }

    /// The receipts, oldest first.
    pub fn receipts(&self) -> &[Receipt] {
        &self.receipts
    }

    /// The audit rows, oldest first.
    pub fn audit(&self) -> &[AuditRow] {
        &self.audit
    }

    /// The outbox rows, oldest first.
    pub fn outbox(&self) -> &[OutboxRow] {
        &self.outbox
    }

    /// The events, oldest first.
    pub fn events(&self) -> &[EventRow] {
        &self.events
    }
}

#[derive(Clone, Debug, Default)]
struct Barrier {
    reached: Signal,
    released: Signal,
}

/// Holds one transaction just before its commit, until it is released or dropped.
#[derive(Debug)]
pub struct CommitBarrier(Barrier);

impl CommitBarrier {
    /// Waits until a transaction is held.
    pub async fn reached(&self) {
        self.0.reached.cancelled().await;
    }

    /// Lets the transaction commit.
    pub fn release(self) {}
}

impl Drop for CommitBarrier {
    fn drop(&mut self) {
        self.0.released.cancel();
    }
}
