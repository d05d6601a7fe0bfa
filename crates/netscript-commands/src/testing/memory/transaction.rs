use std::collections::HashSet;

use super::{MemorySnapshot, MemoryStore, ReceiptKey, lock, receipt_key};
use crate::store::{
    AuditRow, Capabilities, Claim, Completion, EventRow, OutboxRow, Provider, Receipt,
    ReceiptClaim, Store, StoredReceipt, Transaction, TransactionOptions,
};
use crate::{Failure, FailureKind, Isolation, StorePhase};

impl Store for MemoryStore {
    type Connection = MemoryConnection;
    type Transaction = MemoryTransaction;

    fn capabilities(&self) -> Capabilities {
        Capabilities::new(Provider::Sqlite).with_isolation_levels(&[Isolation::Serializable])
    }

    async fn begin(&self, _: TransactionOptions) -> Result<MemoryTransaction, Failure> {
        let state = lock(&self.0);
        Ok(MemoryTransaction {
            store: self.clone(),
            revision: state.revision,
            connection: MemoryConnection { draft: state.committed.clone(), has_written: false },
            claimed: None,
        })
    }
}

/// A handler's view of a [`MemoryStore`].
#[derive(Debug)]
pub struct MemoryConnection {
    draft: MemorySnapshot,
    has_written: bool,
}

impl MemoryConnection {
    /// The value of `key` in this transaction.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.draft.business.get(key).map(String::as_str)
    }

    /// Sets `key`.
    pub fn set(&mut self, key: &str, value: &str) {
        self.write().business.insert(key.to_owned(), value.to_owned());
    }

    /// Sets `key` if it holds `expected`, where `None` is no value, and says whether it did.
    pub fn compare_and_set(&mut self, key: &str, expected: Option<&str>, value: &str) -> bool {
        let matches = self.get(key) == expected;
        if matches {
            self.set(key, value);
        }
        matches
    }

    fn write(&mut self) -> &mut MemorySnapshot {
        self.has_written = true;
        &mut self.draft
    }
}

/// The transaction of a command on a [`MemoryStore`].
#[derive(Debug)]
pub struct MemoryTransaction {
    store: MemoryStore,
    revision: u64,
    connection: MemoryConnection,
    claimed: Option<ReceiptKey>,
}

impl MemoryTransaction {
    fn incomplete_receipt(&mut self) -> Option<&mut Receipt> {
        let claimed = self.claimed.as_ref()?;
        let mut receipts = self.connection.draft.receipts.iter_mut();
        receipts.find(|receipt| {
            receipt_key(&receipt.claim) == *claimed && receipt.completed_at.is_none()
        })
    }
}

impl Transaction for MemoryTransaction {
    type Connection = MemoryConnection;

    fn connection(&mut self) -> &mut MemoryConnection {
        &mut self.connection
    }

    async fn claim_receipt(&mut self, claim: &ReceiptClaim) -> Result<Claim, Failure> {
        let key = receipt_key(claim);
        let mut state = lock(&self.store.0);
        if let Some(winner) =
            state.committed.receipts.iter().find(|receipt| receipt_key(&receipt.claim) == key)
        {
            let winner = StoredReceipt::from(winner.clone());
            return Ok(if winner.answers(claim) {
                Claim::Replay(winner)
            } else {
                Claim::Differs(winner)
            });
        }
        if !state.claimed.insert(key.clone()) {
            return Ok(Claim::Busy { retry_after_ms: Some(0) });
        }
        self.claimed = Some(key);
        let receipts = &mut self.connection.write().receipts;
        receipts.push(Receipt { claim: claim.clone(), response_json: None, completed_at: None });
        unique_ids(StorePhase::Claim, receipts.iter().map(|receipt| &receipt.claim.id))?;
        Ok(Claim::Execute { receipt_id: claim.id.clone() })
    }

    async fn append_audit(&mut self, rows: Vec<AuditRow>) -> Result<(), Failure> {
        rows.into_iter().for_each(|row| self.connection.write().audit.push(row));
        unique_ids(StorePhase::Flush, self.connection.draft.audit.iter().map(|row| &row.id))
    }

    async fn append_outbox(&mut self, rows: Vec<OutboxRow>) -> Result<(), Failure> {
        rows.into_iter().for_each(|row| self.connection.write().outbox.push(row));
        unique_ids(StorePhase::Flush, self.connection.draft.outbox.iter().map(|row| &row.id))
    }

    async fn append_events(&mut self, rows: Vec<EventRow>) -> Result<(), Failure> {
        self.connection.write().events.extend(rows);
        Ok(())
    }

    async fn complete_receipt(&mut self, completion: Completion) -> Result<(), Failure> {
        let receipt =
            self.incomplete_receipt().filter(|receipt| receipt.claim.id == completion.receipt_id);
        let receipt = receipt.ok_or(FailureKind::ReceiptCorrupt)?;
        receipt.response_json = Some(completion.response_json);
        receipt.completed_at = Some(completion.completed_at);
        Ok(())
    }

    async fn commit(mut self) -> Result<(), Failure> {
        if self.incomplete_receipt().is_some() {
            return Err(FailureKind::ReceiptCorrupt.into());
        }
        let barrier = lock(&self.store.0).barrier.take();
        if let Some(barrier) = barrier {
            barrier.reached.cancel();
            barrier.released.cancelled().await;
        }
        if self.connection.has_written {
            let mut state = lock(&self.store.0);
            if state.revision != self.revision {
                return Err(Failure::store(StorePhase::Commit, true)
                    .caused_by("another transaction committed first"));
            }
            state.committed = std::mem::take(&mut self.connection.draft);
            state.revision += 1;
        }
        Ok(())
    }

    async fn rollback(self) {}
}

impl Drop for MemoryTransaction {
    fn drop(&mut self) {
        if let Some(key) = &self.claimed {
            lock(&self.store.0).claimed.remove(key);
        }
    }
}

fn unique_ids<'a>(
    phase: StorePhase,
    mut ids: impl Iterator<Item = &'a String>,
) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    if ids.all(|id| seen.insert(id)) {
        Ok(())
    } else {
        Err(Failure::store(phase, false).caused_by("two rows have one id"))
    }
}
