//! The command that the tests run: it adds 1 to an account, audits and publishes.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use netscript_commands::*;
use serde::Serialize;
use serde_json::Value;

use super::Backend;
use crate::support::keyless;

pub(super) const CREDIT: Credit<0> = Credit;
pub(super) const RENAMED: Credit<1> = Credit;
pub(super) const SERIALIZABLE: Credit<2> = Credit;

pub(super) struct Credit<const VARIANT: u8>;

/// The account is the scope, and the memo is the fingerprint. The rest steers the handler.
#[derive(Clone, Serialize)]
pub(super) struct Change {
    pub(super) account: String,
    pub(super) memo: Value,
    pub(super) records: usize,
    /// Statements to run after the write, whose errors the handler returns.
    pub(super) then: &'static [&'static str],
    /// Statements to run after the write, whose errors the handler ignores.
    pub(super) swallow: &'static [&'static str],
    pub(super) panics: bool,
    #[serde(skip)]
    pub(super) runs: Arc<AtomicUsize>,
    #[serde(skip)]
    pub(super) gate: Option<Gate>,
}

/// Holds a handler after its write.
#[derive(Clone, Default)]
pub(super) struct Gate {
    pub(super) reached: Signal,
    pub(super) opened: Signal,
}

pub(super) fn change(account: impl ToString) -> Change {
    let (account, runs) = (account.to_string(), Arc::default());
    Change {
        account,
        memo: Value::Null,
        records: 1,
        then: &[],
        swallow: &[],
        panics: false,
        runs,
        gate: None,
    }
}

pub(super) fn gated(account: &str) -> (Change, Gate) {
    let gate = Gate::default();
    (Change { gate: Some(gate.clone()), ..change(account) }, gate)
}

pub(super) fn key(number: usize) -> Envelope {
    keyless().with_key(format!("{number:016}"))
}

/// The account, its new balance and the memo.
pub(super) type Entry = (String, i64, Value);

pub(super) async fn credit<B: Backend>(
    store: &SqlStore<B>,
    envelope: Envelope,
    change: Change,
) -> Result<Executed<Entry>, CommandError> {
    Executor::new(store.clone()).execute(&CREDIT, envelope, change).await
}

impl<const VARIANT: u8> Command for Credit<VARIANT> {
    const DEFINITION: Definition = {
        let name = if VARIANT == 1 { "bank.other" } else { "bank.credit" };
        let definition =
            Definition::new(name, 1, Audit::Optional, Outbox::Optional).with_optional_key();
        if VARIANT == 2 { definition.with_isolation(Isolation::Serializable) } else { definition }
    };
    type Input = Change;
    type Output = Entry;
    type Error = Infallible;

    fn scope(&self, change: &Change, _: &Actor) -> String {
        change.account.clone()
    }

    fn fingerprint(&self, change: &Change) -> impl Serialize {
        &change.memo
    }
}

impl<B: Backend, const VARIANT: u8> Handle<SqlStore<B>> for Credit<VARIANT> {
    async fn handle(
        &self,
        tx: &mut B::Connection,
        execution: &mut Execution,
        change: Change,
    ) -> Result<Entry, CommandError> {
        change.runs.fetch_add(1, Ordering::Relaxed);
        let upsert = format!(
            "INSERT INTO account VALUES ('{}', 1)
             ON CONFLICT (name) DO UPDATE SET balance = account.balance + 1 RETURNING balance",
            change.account
        );
        let balance = B::lines(tx, upsert).await?[0].parse().unwrap();
        for _ in 0..change.records {
            execution.audit(
                AuditRecord::new("credit", "account", &change.account).with_data(&change.memo),
            )?;
            execution.publish(Message::new("events", "bank.credited", &change.memo))?;
        }
        if let Some(gate) = &change.gate {
            gate.reached.cancel();
            gate.opened.cancelled().await;
        }
        for sql in change.then {
            B::lines(tx, sql.to_string()).await?;
        }
        for sql in change.swallow {
            let _ = B::lines(tx, sql.to_string()).await;
        }
        assert!(!change.panics, "asked to panic");
        Ok((change.account, balance, change.memo))
    }
}
