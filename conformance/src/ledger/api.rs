//! The contract, and the values that it carries.

use netscript_service::prelude::*;
use serde_json::Value;

use super::events::{Credited, Debited};

/// A sum to add to an account or to take from it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Change {
    #[schemars(length(min = 1, max = 64))]
    pub(super) account: String,
    #[schemars(range(min = 1, max = 1_000_000))]
    pub(super) amount: i32,
    #[serde(default)]
    pub(super) memo: Value,
    /// Refuses the change unless the account is at this version.
    pub(super) expected_version: Option<String>,
    /// How long the handler keeps its transaction open.
    #[serde(default)]
    #[schemars(range(max = 60_000))]
    pub(super) sleep_ms: u32,
    pub(super) fail: Option<Fault>,
    /// The key, unless it is in the `Idempotency-Key` header.
    pub(super) idempotency_key: Option<String>,
}

/// How the handler fails, after it has written.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fault {
    Declared,
    Panic,
}

/// A change, and the account as it left it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Entry {
    pub(super) account: String,
    pub(super) amount: i32,
    pub(super) memo: Value,
    pub(super) balance: i64,
    pub(super) version: i32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AccountName {
    pub(super) account: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Balance {
    pub(super) balance: i64,
    pub(super) version: i32,
}

/// What the consumer has made of an account's events.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tally {
    pub(super) balance: i64,
    pub(super) events: i32,
    /// How many did not have the next version.
    pub(super) out_of_turn: i32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Watched {
    /// By default, all.
    pub(super) account: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Counts {
    pub(super) receipts: i32,
    pub(super) audit: i32,
    pub(super) outbox: i32,
    pub(super) pending: i32,
    pub(super) terminal: i32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RowId {
    pub(super) id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Redriven {
    pub(super) redriven: bool,
}

#[derive(ProcedureError)]
pub(super) enum ChangeError {
    #[procedure_error(status = 423, message = "Refused on request")]
    Refused { account: String },
}

#[contract(events = [Credited, Debited])]
pub(super) trait Ledger {
    /// Add to an account.
    #[procedure(post = "/credit", auth = required, idempotent = "idempotencyKey")]
    async fn credit(&self, cx: Context, change: Change) -> Result<Entry, Error<ChangeError>>;

    /// Take from an account, which may leave it negative.
    #[procedure(post = "/debit", auth = required, idempotent = "idempotencyKey")]
    async fn debit(&self, cx: Context, change: Change) -> Result<Entry, Error<ChangeError>>;

    /// Read an account as committed.
    #[procedure(get = "/balance", auth = required)]
    async fn balance(&self, cx: Context, name: AccountName) -> Result<Balance, Error>;

    /// Read what the consumer has counted.
    #[procedure(get = "/tally", auth = required)]
    async fn tally(&self, cx: Context, name: AccountName) -> Result<Tally, Error>;

    /// Follow the entries, if they are events.
    #[procedure(get = "/watch", auth = required)]
    async fn watch(&self, cx: Context, watched: Watched) -> Result<Events<Entry>, Error>;

    /// Count the handlers that have written to an account in this process, committed or not.
    #[procedure(get = "/runs", auth = required)]
    async fn runs(&self, cx: Context, name: AccountName) -> Result<i32, Error>;

    /// Count the rows that commands have left, and the relay's backlog.
    #[procedure(get = "/counts", auth = required)]
    async fn counts(&self, cx: Context) -> Result<Counts, Error>;

    /// Give a terminal outbox row fresh attempts.
    #[procedure(post = "/redrive", auth = required)]
    async fn redrive(&self, cx: Context, row: RowId) -> Result<Redriven, Error>;
}
