//! A store around the one under test, which logs its calls and can tamper with one.

use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::store::{
    AuditRow, Capabilities, Claim, Completion, OutboxRow, ReceiptClaim, Store, Transaction,
    TransactionOptions,
};
use crate::testing::lock;
use crate::{Failure, Signal, StorePhase};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Call {
    Begin,
    Claim,
    Handler,
    Audit,
    Outbox,
    Complete,
    Commit,
    /// Logged once it has finished; the others as they start.
    Rollback,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tamper {
    HideIsolationLevels,
    BusyAfterClaiming,
    CancelAfterAudit,
    FailOutbox,
    FailCommit,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) calls: watch::Sender<Vec<Call>>,
    pub(super) last_claim: Mutex<Option<ReceiptClaim>>,
    pub(super) tamper: Mutex<Option<Tamper>>,
    /// The signal of the latest execution.
    pub(super) signal: Mutex<Signal>,
}

impl Log {
    pub(super) fn push(&self, call: Call) {
        self.calls.send_modify(|calls| calls.push(call));
    }

    fn tampers(&self, tamper: Tamper) -> bool {
        *lock(&self.tamper) == Some(tamper)
    }
}

/// Wraps a store, and each of its transactions.
pub(super) struct Spy<T> {
    pub(super) inner: T,
    pub(super) log: Arc<Log>,
}

impl<S: Store> Store for Spy<S> {
    type Connection = S::Connection;
    type Transaction = Spy<S::Transaction>;

    fn capabilities(&self) -> Capabilities {
        let capabilities = self.inner.capabilities();
        if self.log.tampers(Tamper::HideIsolationLevels) {
            capabilities.with_isolation_levels(&[])
        } else {
            capabilities
        }
    }

    async fn begin(&self, options: TransactionOptions) -> Result<Self::Transaction, Failure> {
        self.log.push(Call::Begin);
        Ok(Spy { inner: self.inner.begin(options).await?, log: self.log.clone() })
    }
}

impl<T: Transaction> Transaction for Spy<T> {
    type Connection = T::Connection;

    fn connection(&mut self) -> &mut T::Connection {
        self.inner.connection()
    }

    async fn claim_receipt(&mut self, claim: &ReceiptClaim) -> Result<Claim, Failure> {
        self.log.push(Call::Claim);
        *lock(&self.log.last_claim) = Some(claim.clone());
        let answer = self.inner.claim_receipt(claim).await?;
        Ok(if self.log.tampers(Tamper::BusyAfterClaiming) {
            Claim::Busy { retry_after_ms: Some(25) }
        } else {
            answer
        })
    }

    async fn append_audit(&mut self, rows: Vec<AuditRow>) -> Result<(), Failure> {
        self.log.push(Call::Audit);
        self.inner.append_audit(rows).await?;
        if self.log.tampers(Tamper::CancelAfterAudit) {
            lock(&self.log.signal).cancel();
        }
        Ok(())
    }

    async fn append_outbox(&mut self, rows: Vec<OutboxRow>) -> Result<(), Failure> {
        self.log.push(Call::Outbox);
        self.inner.append_outbox(rows).await?;
        if self.log.tampers(Tamper::FailOutbox) {
            Err(Failure::store(StorePhase::Flush, true))
        } else {
            Ok(())
        }
    }

    async fn complete_receipt(&mut self, completion: Completion) -> Result<(), Failure> {
        self.log.push(Call::Complete);
        self.inner.complete_receipt(completion).await
    }

    async fn commit(self) -> Result<(), Failure> {
        self.log.push(Call::Commit);
        if self.log.tampers(Tamper::FailCommit) {
            self.rollback().await;
            return Err(Failure::store(StorePhase::Commit, true));
        }
        self.inner.commit().await
    }

    async fn rollback(self) {
        self.inner.rollback().await;
        self.log.push(Call::Rollback);
    }
}
