//! The procedures.

use netscript_service::commands::{ExecuteCommand, Executor, Feed};
use netscript_service::prelude::*;

use super::accounts::Accounts;
use super::api::{
    AccountName, Balance, Change, ChangeError, Counts, Entry, Ledger, Redriven, RowId, Tally,
    Watched,
};
use super::posting::{Credit, Debit, Posting, Runs, Side};

pub(super) struct Books<S> {
    executor: Executor<S>,
    feed: Feed<Entry>,
    is_ordered: bool,
    runs: Runs,
}

impl<S: Accounts> Books<S> {
    pub(super) fn new(store: S, feed: Feed<Entry>, is_ordered: bool) -> Self {
        Self { executor: Executor::new(store), feed, is_ordered, runs: Runs::default() }
    }

    async fn post<D: Side>(
        &self,
        cx: Context,
        mut change: Change,
    ) -> Result<Entry, Error<ChangeError>> {
        let (posting, version) =
            (Posting::<D>::new(&self.runs, self.is_ordered), change.expected_version.take());
        Ok(cx.execute(&self.executor, &posting, change).with_expected_version(version).await?)
    }
}

impl<S: Accounts> Ledger for Books<S> {
    async fn credit(&self, cx: Context, change: Change) -> Result<Entry, Error<ChangeError>> {
        self.post::<Credit>(cx, change).await
    }

    async fn debit(&self, cx: Context, change: Change) -> Result<Entry, Error<ChangeError>> {
        self.post::<Debit>(cx, change).await
    }

    async fn balance(&self, _: Context, name: AccountName) -> Result<Balance, Error> {
        // No command can write such a name, and PostgreSQL would refuse to look for it.
        if name.account.contains('\0') {
            return Ok(Balance::default());
        }
        Ok(self.executor.store().read(&name.account).await?.unwrap_or_default())
    }

    async fn tally(&self, _: Context, name: AccountName) -> Result<Tally, Error> {
        Ok(self.executor.store().tally(&name.account).await?)
    }

    async fn watch(&self, cx: Context, watched: Watched) -> Result<Events<Entry>, Error> {
        match watched.account {
            Some(account) => self.feed.watch(&cx, &account).await,
            None => self.feed.watch_all(&cx, |entry| Some(entry.clone())).await,
        }
    }

    async fn runs(&self, _: Context, name: AccountName) -> Result<i32, Error> {
        Ok(self.runs.of(&name.account))
    }

    async fn counts(&self, _: Context) -> Result<Counts, Error> {
        let (receipts, audit, outbox) = self.executor.store().count_rows().await?;
        let backlog = self.executor.store().backlog().await?;
        Ok(Counts {
            receipts: receipts.try_into()?,
            audit: audit.try_into()?,
            outbox: outbox.try_into()?,
            pending: backlog.pending().try_into()?,
            terminal: backlog.terminal().try_into()?,
        })
    }

    async fn redrive(&self, _: Context, row: RowId) -> Result<Redriven, Error> {
        Ok(Redriven { redriven: self.executor.store().redrive(&row.id).await? })
    }
}
