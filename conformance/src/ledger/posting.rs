//! The commands `ledger.credit` and `ledger.debit`.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use netscript_service::commands::{
    Actor, Audit, AuditRecord, Command, CommandError, Definition, Execution, Handle, Message,
    Outbox, Topic,
};
use serde::Serialize;

use super::accounts::Accounts;
use super::api::{Balance, Change, ChangeError, Entry, Fault};
use super::events::{Credited, Debited};

/// The sink that the relay gives these commands' messages to.
pub(super) const DESTINATION: &str = "webhook";

/// What tells the two commands apart.
pub(super) trait Side: Send + Sync {
    const NAME: &str;
    const SIGN: i64;
    type Event: Topic;

    fn event(entry: Entry) -> Self::Event;
}

pub(super) enum Credit {}

impl Side for Credit {
    const NAME: &str = "ledger.credit";
    const SIGN: i64 = 1;
    type Event = Credited;

    fn event(entry: Entry) -> Credited {
        Credited(entry)
    }
}

pub(super) enum Debit {}

impl Side for Debit {
    const NAME: &str = "ledger.debit";
    const SIGN: i64 = -1;
    type Event = Debited;

    fn event(entry: Entry) -> Debited {
        Debited(entry)
    }
}

/// Posts a change to one side of an account.
pub(super) struct Posting<D> {
    runs: Runs,
    is_ordered: bool,
    side: PhantomData<D>,
}

impl<D> Posting<D> {
    pub(super) fn new(runs: &Runs, is_ordered: bool) -> Self {
        Self { runs: runs.clone(), is_ordered, side: PhantomData }
    }
}

impl<D: Side> Command for Posting<D> {
    const DEFINITION: Definition = Definition::new(D::NAME, 1, Audit::Required, Outbox::Required);
    type Input = Change;
    type Output = Entry;
    type Error = ChangeError;

    fn scope(&self, change: &Change, _: &Actor) -> String {
        change.account.clone()
    }

    fn fingerprint(&self, change: &Change) -> impl Serialize {
        serde_json::json!({ "account": change.account, "amount": change.amount, "memo": change.memo })
    }
}

impl<D: Side, S: Accounts> Handle<S> for Posting<D> {
    async fn handle(
        &self,
        tx: &mut S::Connection,
        execution: &mut Execution,
        change: Change,
    ) -> Result<Entry, CommandError<ChangeError>> {
        let Change { account, amount, memo, sleep_ms, fail, .. } = change;
        let Balance { balance, version } =
            S::adjust(tx, &account, D::SIGN * i64::from(amount)).await?;
        let expected = execution.envelope().expected_version();
        if expected.is_some_and(|expected| expected != (version - 1).to_string()) {
            return Err(execution.conflict());
        }

        let entry = Entry { account, amount, memo, balance, version };
        execution.audit(AuditRecord::new(D::NAME, "account", &entry.account))?;
        match self.is_ordered {
            true => execution.emit(&D::event(entry.clone()))?,
            false => execution.publish(Message::new(DESTINATION, D::Event::NAME, &entry))?,
        }

        self.runs.count(&entry.account);
        if sleep_ms > 0 {
            tokio::time::sleep(Duration::from_millis(sleep_ms.into())).await;
        }
        match fail {
            None => Ok(entry),
            Some(Fault::Declared) => {
                Err(CommandError::Handler(ChangeError::Refused { account: entry.account }))
            }
            Some(Fault::Panic) => panic!("password=hunter2"),
        }
    }
}

/// How often a handler has written to each account. A rollback does not undo this.
#[derive(Clone, Default)]
pub(super) struct Runs(Arc<Mutex<HashMap<String, i32>>>);

impl Runs {
    pub(super) fn of(&self, account: &str) -> i32 {
        self.lock().get(account).copied().unwrap_or(0)
    }

    fn count(&self, account: &str) {
        *self.lock().entry(account.to_owned()).or_default() += 1;
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, i32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
