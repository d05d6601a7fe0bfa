//! The ledger's own table, whose SQL is the same on both databases.

use netscript_service::commands::relay::OutboxStore;
use netscript_service::commands::{Maintenance, PostgresStore, SqliteStore, Store};
use netscript_service::sqlx;

use super::api::Balance;

pub(super) const MIGRATION: &str = "
    CREATE TABLE IF NOT EXISTS ledger_account (
        name text PRIMARY KEY, balance bigint NOT NULL, version integer NOT NULL)";

const ADJUST: &str = "
    INSERT INTO ledger_account AS account VALUES ($1, $2, 1)
    ON CONFLICT (name) DO UPDATE SET balance = account.balance + $2, version = account.version + 1
    RETURNING balance, version";

const READ: &str = "SELECT balance, version FROM ledger_account WHERE name = $1";

const COUNT_ROWS: &str = "
    SELECT (SELECT count(*) FROM netscript_command_receipt),
           (SELECT count(*) FROM netscript_command_audit),
           (SELECT count(*) FROM netscript_command_outbox)";

/// A store that holds the accounts too.
pub(super) trait Accounts: Store + OutboxStore + Maintenance + Clone {
    /// Adds `amount` and a version, inside a command's transaction.
    fn adjust(
        tx: &mut Self::Connection,
        account: &str,
        amount: i64,
    ) -> impl Future<Output = sqlx::Result<Balance>> + Send;

    fn read(&self, account: &str) -> impl Future<Output = sqlx::Result<Option<Balance>>> + Send;

    /// The numbers of receipts, audit rows and outbox rows.
    fn count_rows(&self) -> impl Future<Output = sqlx::Result<(i64, i64, i64)>> + Send;
}

macro_rules! accounts_on {
    ($($store:ty),*) => {$(
        impl Accounts for $store {
            async fn adjust(
                tx: &mut Self::Connection,
                account: &str,
                amount: i64,
            ) -> sqlx::Result<Balance> {
                sqlx::query_as(ADJUST).bind(account).bind(amount).fetch_one(tx).await.map(balance)
            }

            async fn read(&self, account: &str) -> sqlx::Result<Option<Balance>> {
                let row = sqlx::query_as(READ).bind(account).fetch_optional(self.pool()).await?;
                Ok(row.map(balance))
            }

            async fn count_rows(&self) -> sqlx::Result<(i64, i64, i64)> {
                sqlx::query_as(COUNT_ROWS).fetch_one(self.pool()).await
            }
        }
    )*};
}
accounts_on!(SqliteStore, PostgresStore);

const fn balance((balance, version): (i64, i32)) -> Balance {
    Balance { balance, version }
}
