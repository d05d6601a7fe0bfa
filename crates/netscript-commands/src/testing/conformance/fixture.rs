use crate::Failure;
use crate::store::{Receipt, Store, StoredReceipt};
use crate::testing::{MemoryConnection, MemoryStore};

pub(super) type ConnectionOf<F> = <<F as Fixture>::Store as Store>::Connection;

/// A store under test, with one business value that the suite's handler writes.
pub trait Fixture: Send + Sync + 'static {
    /// The store under test.
    type Store: Store;

    /// A handle to the store.
    fn store(&self) -> Self::Store;

    /// Sets the value, on the command's transaction. Fails if the store does.
    fn write(
        &self,
        tx: &mut ConnectionOf<Self>,
        value: &str,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Sets the value if it is `expected`, on the command's transaction, and says whether it did.
    /// Fails if the store does.
    fn compare_and_set(
        &self,
        tx: &mut ConnectionOf<Self>,
        expected: &str,
        value: &str,
    ) -> impl Future<Output = Result<bool, Failure>> + Send;

    /// Reads what is committed. Fails if the store does.
    fn inspect(&self) -> impl Future<Output = Result<Inspection, Failure>> + Send;

    /// Commits `receipt` in place of the one with its id. Fails if the store does.
    fn seed_receipt(&self, receipt: Receipt) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Commits the value outside any command's transaction. Fails if the store does.
    fn outside_write(&self, value: &str) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// What a [`Fixture`] has committed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inspection {
    pub(super) value: Option<String>,
    pub(super) receipts: Vec<StoredReceipt>,
    pub(super) audit: Vec<String>,
    pub(super) outbox: Vec<String>,
}

impl Inspection {
    /// The business value, the receipts, and the execution id of each audit and outbox row.
    pub fn new(
        value: Option<String>,
        receipts: Vec<StoredReceipt>,
        audit: Vec<String>,
        outbox: Vec<String>,
    ) -> Self {
        Self { value, receipts, audit, outbox }
    }
}

/// The fixture of a [`MemoryStore`].
#[derive(Debug, Default)]
pub struct MemoryFixture(MemoryStore);

const KEY: &str = "value";

impl Fixture for MemoryFixture {
    type Store = MemoryStore;

    fn store(&self) -> MemoryStore {
        self.0.clone()
    }

    async fn write(&self, tx: &mut MemoryConnection, value: &str) -> Result<(), Failure> {
        tx.set(KEY, value);
        Ok(())
    }

    async fn compare_and_set(
        &self,
        tx: &mut MemoryConnection,
        expected: &str,
        value: &str,
    ) -> Result<bool, Failure> {
        Ok(tx.compare_and_set(KEY, Some(expected), value))
    }

    async fn inspect(&self) -> Result<Inspection, Failure> {
        let snapshot = self.0.snapshot();
        Ok(Inspection::new(
            snapshot.business().get(KEY).cloned(),
            snapshot.receipts().iter().cloned().map(StoredReceipt::from).collect(),
            snapshot.audit().iter().map(|row| row.origin.execution_id.clone()).collect(),
            snapshot.outbox().iter().map(|row| row.origin.execution_id.clone()).collect(),
        ))
    }

    async fn seed_receipt(&self, receipt: Receipt) -> Result<(), Failure> {
        self.0.seed_receipt(receipt);
        Ok(())
    }

    async fn outside_write(&self, value: &str) -> Result<(), Failure> {
        self.0.write_outside_transaction(KEY, value);
        Ok(())
    }
}

/// A fixture whose writes escape the transaction. The suite must fail it with
/// `same-commit fault atomicity`, which shows that the fixture's inspection can see a leak.
#[derive(Debug)]
pub struct NegativeControl<F>(F);

impl<F: Fixture> NegativeControl<F> {
    /// Breaks `fixture` by sending its `write` to its `outside_write`.
    pub fn new(fixture: F) -> Self {
        Self(fixture)
    }
}

impl<F: Fixture> Fixture for NegativeControl<F> {
    type Store = F::Store;

    fn store(&self) -> F::Store {
        self.0.store()
    }

    async fn write(&self, _: &mut ConnectionOf<F>, value: &str) -> Result<(), Failure> {
        self.0.outside_write(value).await
    }

    async fn compare_and_set(
        &self,
        tx: &mut ConnectionOf<F>,
        expected: &str,
        value: &str,
    ) -> Result<bool, Failure> {
        self.0.compare_and_set(tx, expected, value).await
    }

    async fn inspect(&self) -> Result<Inspection, Failure> {
        self.0.inspect().await
    }

    async fn seed_receipt(&self, receipt: Receipt) -> Result<(), Failure> {
        self.0.seed_receipt(receipt).await
    }

    async fn outside_write(&self, value: &str) -> Result<(), Failure> {
        self.0.outside_write(value).await
    }
}
