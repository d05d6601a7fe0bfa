//! The ledger's own tables, whose SQL is the same on both databases.

use netscript_service::commands::relay::OutboxStore;
use netscript_service::commands::{Maintenance, PostgresStore, SqliteStore, Store};
use netscript_service::sqlx;

use super::api::{Balance, Entry, Tally};

pub(super) const MIGRATION: &str = "
    CREATE TABLE IF NOT EXISTS ledger_account (
        name text PRIMARY KEY, balance bigint NOT NULL, version integer NOT NULL);
    CREATE TABLE IF NOT EXISTS ledger_tally (
        name text PRIMARY KEY, balance bigint NOT NULL, events integer NOT NULL,
        out_of_turn integer NOT NULL)";

const ADD_TO_TALLY: &str = "
    INSERT INTO ledger_tally AS tally VALUES ($1, $2, 1, CASE WHEN $3 = 1 THEN 0 ELSE 1 END)
    ON CONFLICT (name) DO UPDATE SET balance = tally.balance + $2, events = tally.events + 1,
        out_of_turn = tally.out_of_turn + CASE WHEN $3 = tally.events + 1 THEN 0 ELSE 1 END";

const READ_TALLY: &str = "SELECT balance, events, out_of_turn FROM ledger_tally WHERE name = $1";

const ADJUST: &str = "
    INSERT INTO ledger_account AS account VALUES ($1, $2, 1)
    ON CONFLICT (name) DO UPDATE SET balance = account.balance + $2, version = account.version + 1
    RETURNING balance, version";

const READ: &str = "SELECT balance, version FROM ledger_account WHERE name = $1";

const COUNT_ROWS: &str = "
    SELECT (SELECT count(*) FROM netscript_command_receipt WHERE actor_kind = 'principal'),
           (SELECT count(*) FROM netscript_command_audit),
           (SELECT count(*) FROM netscript_command_outbox) + (SELECT count(*) FROM netscript_command_event)";

/// A store that holds the accounts too.
pub(super) trait Accounts: Store + OutboxStore + Maintenance + Clone {
    /// Adds `amount` and a version, inside a command's transaction.
    fn adjust(
        tx: &mut Self::Connection,
        account: &str,
        amount: i64,
    ) -> impl Future<Output = sqlx::Result<Balance>> + Send;

    fn read(&self, account: &str) -> impl Future<Output = sqlx::Result<Option<Balance>>> + Send;

    fn add_to_tally(
        tx: &mut Self::Connection,
        entry: &Entry,
        amount: i32,
    ) -> impl Future<Output = sqlx::Result<()>> + Send;

    fn tally(&self, account: &str) -> impl Future<Output = sqlx::Result<Tally>> + Send;

    /// The numbers of the commands' receipts, of audit rows, and of messages and events.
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

            async fn add_to_tally(
                tx: &mut Self::Connection,
                entry: &Entry,
                amount: i32,
            ) -> sqlx::Result<()> {
                let query = sqlx::query(ADD_TO_TALLY).bind(&entry.account).bind(amount);
                query.bind(entry.version).execute(tx).await.map(drop)
            }

            async fn tally(&self, account: &str) -> sqlx::Result<Tally> {
                let row = sqlx::query_as(READ_TALLY).bind(account).fetch_optional(self.pool());
                let (balance, events, out_of_turn) = row.await?.unwrap_or_default();
                Ok(Tally { balance, events, out_of_turn })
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
