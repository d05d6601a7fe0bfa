//! Redriving, discarding and forgetting, a page at a time so that live work goes on.

use std::collections::BTreeMap;

use super::Selection;
use super::entries::selecting;
use crate::relay::Recipient;
use crate::sql::driver::{Param, list};
use crate::sql::events::{fetch_for, promote};
use crate::sql::session::{Session, in_time};
use crate::sql::wakeups::Work;
use crate::sql::{Dialect, SqlStore};
use crate::{Failure, StorePhase, Timestamp};

const LAST_DEATH: [&str; 2] = selecting!(
    "SELECT max(terminal_at) FROM netscript_command_outbox WHERE terminal_at IS NOT NULL AND",
    "UNION ALL SELECT max(terminal_at) FROM netscript_command_delivery WHERE terminal_at IS NOT NULL AND";
    ""
);

const DEAD_PAGE: [&str; 2] = selecting!(
    "SELECT service, destination, id FROM netscript_command_outbox WHERE terminal_at <= $4 AND",
    "UNION ALL SELECT service, destination, id FROM netscript_command_delivery WHERE terminal_at <= $4 AND";
    "LIMIT 500"
);

const FORGET: &str = "
    DELETE FROM netscript_command_subscription WHERE service = $1 AND destination = $2 RETURNING 1";

const FORGOTTEN_AT_ONCE: usize = 5000;

impl<DB: Dialect> SqlStore<DB> {
    /// Makes the selected dead letters due now, with fresh attempts, and gives their number.
    /// If the database fails midway, some have been redriven.
    pub async fn redrive_all(&self, selection: &Selection) -> Result<u64, Failure> {
        self.treat_dead_letters(selection, DB::EVENTS.redrive).await
    }

    /// Deletes the selected dead letters for good, which lets the later events of their keys go.
    /// Gives their number. If the database fails midway, some have been deleted.
    pub async fn discard(&self, selection: &Selection) -> Result<u64, Failure> {
        self.treat_dead_letters(selection, DB::EVENTS.discard).await
    }

    /// Deletes a subscription that no relay has any more, with the events that waited for it, so
    /// that it stops holding up the pruning. Gives whether there was one. A relay that does have it
    /// starts it anew. If the database fails midway, call this again.
    pub async fn forget(&self, subscription: &Recipient) -> Result<bool, Failure> {
        loop {
            let page = in_time(StorePhase::Business, self.forget_page(subscription)).await?;
            if let Some(was_there) = page {
                return Ok(was_there);
            }
        }
    }

    /// The subscription goes with its last rows, or a relay could start it anew among the old ones.
    async fn forget_page(&self, subscription: &Recipient) -> sqlx::Result<Option<bool>> {
        let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
        let locked = fetch_for(&mut session, subscription, DB::EVENTS.lock, []).await?;
        let limit = Param::Integer(FORGOTTEN_AT_ONCE as i64);
        let gone = fetch_for(&mut session, subscription, DB::EVENTS.forget, [limit]).await?;
        let is_last = gone.len() < FORGOTTEN_AT_ONCE;
        if is_last {
            fetch_for(&mut session, subscription, FORGET, []).await?;
        }
        session.commit().await.map(|()| is_last.then_some(locked.len() + gone.len() > 0))
    }

    async fn treat_dead_letters(
        &self,
        selection: &Selection,
        statements: [&'static str; 2],
    ) -> Result<u64, Failure> {
        let Some((sql, params)) = selection.bind(LAST_DEATH, Param::Time(None)) else {
            return Ok(0);
        };
        // What dies meanwhile is left out. The relay's clock says when, and may differ from ours.
        let deaths = self.read(sql, &params[..3]).await?;
        let last = deaths.iter().filter_map(|row| DB::time(row, 0)).max();
        let Some((sql, params)) = last.and_then(|last| selection.bind(DEAD_PAGE, last.into()))
        else {
            return Ok(0);
        };
        let mut treated = 0;
        loop {
            let mut page = BTreeMap::<_, Vec<_>>::new();
            for row in self.read(sql, &params).await? {
                let text = |column| DB::text(&row, column).unwrap_or_default();
                page.entry(Recipient::new(text(0), text(1))).or_default().push(text(2));
            }
            let before = treated;
            for (recipient, ids) in page {
                let treating = self.treat(recipient, ids, statements);
                treated += in_time(StorePhase::Business, treating).await?;
            }
            if treated == before {
                return Ok(treated);
            }
        }
    }

    async fn treat(
        &self,
        recipient: Recipient,
        ids: Vec<String>,
        statements: [&'static str; 2],
    ) -> sqlx::Result<u64> {
        let (ids, now) = (list(ids), Timestamp::now());
        let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
        fetch_for(&mut session, &recipient, DB::EVENTS.lock, []).await?;
        let mut rows = Vec::new();
        for sql in statements {
            let params = [(&ids).into(), now.into()];
            rows.extend(fetch_for(&mut session, &recipient, sql, params).await?);
        }
        let keys = rows.iter().filter_map(|row| DB::text(row, 0)).collect();
        promote(&mut session, &recipient, keys, now).await?;
        session.commit().await?;
        self.wakeups.announce(&[Work::Destination(recipient.destination)]);
        Ok(rows.len() as u64)
    }
}
