//! With `ORDERED`, each entry is a typed event whose key is its account.

use netscript_service::commands::{Consume, Execution};
use netscript_service::prelude::*;

use super::accounts::Accounts;
use super::api::Entry;

/// An account has been credited.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Credited(pub(super) Entry);

/// An account has been debited.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Debited(pub(super) Entry);

impl Topic for Credited {
    const NAME: &str = "ledger.credited";

    fn key(&self) -> Option<String> {
        Some(self.0.account.clone())
    }
}

impl Topic for Debited {
    const NAME: &str = "ledger.debited";

    fn key(&self) -> Option<String> {
        Some(self.0.account.clone())
    }
}

/// Adds up each account's events, in a way that shows any repeat, loss or swap.
pub(super) struct Auditor;

impl<S: Accounts> Consume<Credited, S> for Auditor {
    async fn consume(
        &self,
        tx: &mut S::Connection,
        _: &mut Execution,
        Credited(entry): Credited,
    ) -> Result<(), BoxError> {
        Ok(S::add_to_tally(tx, &entry, entry.amount).await?)
    }
}

impl<S: Accounts> Consume<Debited, S> for Auditor {
    async fn consume(
        &self,
        tx: &mut S::Connection,
        _: &mut Execution,
        Debited(entry): Debited,
    ) -> Result<(), BoxError> {
        Ok(S::add_to_tally(tx, &entry, -entry.amount).await?)
    }
}
