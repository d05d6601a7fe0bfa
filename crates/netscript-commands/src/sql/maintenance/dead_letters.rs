//! Redriving and discarding, a page at a time so that live work goes on.

use std::collections::BTreeSet;

use super::Selection;
use super::entries::selecting;
use crate::relay::Recipient;
use crate::sql::events::promote;
use crate::sql::session::{Session, in_time};
use crate::sql::wakeups::Work;
use crate::sql::{Dialect, SqlStore};
use crate::{Failure, StorePhase, Timestamp};

/// Does `$action` to a page of the selected rows that died by the time `$4`.
macro_rules! on_dead_rows {
    ($action:expr, $table:literal) => {
        selecting!(
            concat!($action, " WHERE terminal_at IS NOT NULL AND"),
            concat!("AND id IN (SELECT id FROM ", $table, " WHERE terminal_at <= $4 AND");
            "LIMIT 500) RETURNING destination"
        )
    };
}

macro_rules! redrive {
    ($table:literal) => {
        on_dead_rows!(
            concat!(
                "UPDATE ",
                $table,
                " SET terminal_at = NULL, attempt_count = 0, available_at = $5,
                   claim_token = NULL, claim_until = NULL"
            ),
            $table
        )
    };
}

const REDRIVE: [[&str; 2]; 2] =
    [redrive!("netscript_command_outbox"), redrive!("netscript_command_delivery")];

const DISCARD_MESSAGES: [&str; 2] =
    on_dead_rows!("DELETE FROM netscript_command_outbox", "netscript_command_outbox");

const LAST_DEATH: [&str; 2] = selecting!(
    "SELECT max(terminal_at) FROM netscript_command_outbox WHERE terminal_at IS NOT NULL AND",
    "UNION ALL SELECT max(terminal_at) FROM netscript_command_delivery WHERE terminal_at IS NOT NULL AND";
    ""
);

const DISCARD_EVENT: &str = "
    DELETE FROM netscript_command_delivery
    WHERE service = $1 AND destination = $2 AND id = $3 AND terminal_at IS NOT NULL RETURNING order_key";

const FORGET: &str = "
    DELETE FROM netscript_command_subscription WHERE service = $1 AND destination = $2 RETURNING 1";

const FORGET_EVENTS: &str = "
    DELETE FROM netscript_command_delivery WHERE service = $1 AND destination = $2 AND id IN (
      SELECT id FROM netscript_command_delivery WHERE service = $1 AND destination = $2 LIMIT 5000)
    RETURNING 1";

impl<DB: Dialect> SqlStore<DB> {
    /// Makes the selected dead letters due now, with fresh attempts, and gives their number.
    /// If the database fails midway, some have been redriven.
    pub async fn redrive_all(&self, selection: &Selection) -> Result<u64, Failure> {
        let mut redriven = 0;
        for statements in REDRIVE {
            redriven += self.for_each_page(statements, selection).await?;
        }
        Ok(redriven)
    }

    /// Deletes the selected dead letters for good, which lets the later events of their keys go.
    /// Gives their number. If the database fails midway, some have been deleted.
    pub async fn discard(&self, selection: &Selection) -> Result<u64, Failure> {
        let mut discarded = self.for_each_page(DISCARD_MESSAGES, selection).await?;
        loop {
            let page = self.dead_letters(selection, 100).await?;
            let before = discarded;
            for recipient in BTreeSet::from_iter(page.iter().map(|entry| &entry.recipient)) {
                let ids = page.iter().filter(|it| it.recipient == *recipient).map(|it| &*it.id);
                let deleting = self.discard_events(recipient, ids.collect());
                discarded += in_time(StorePhase::Business, deleting).await?;
            }
            if discarded == before {
                return Ok(discarded);
            }
        }
    }

    /// Deletes a subscription that no relay has any more, with the events that waited for it, so
    /// that it stops holding up the pruning. Gives whether there was one. Fails if the database does.
    pub async fn forget(&self, subscription: &Recipient) -> Result<bool, Failure> {
        let params = [subscription.service().into(), subscription.destination().into()];
        let mut is_found = !self.write(StorePhase::Business, FORGET, &params).await?.is_empty();
        while !self.write(StorePhase::Business, FORGET_EVENTS, &params).await?.is_empty() {
            is_found = true;
        }
        Ok(is_found)
    }

    async fn for_each_page(
        &self,
        statements: [&'static str; 2],
        selection: &Selection,
    ) -> Result<u64, Failure> {
        let (now, mut rows) = (Timestamp::now(), 0);
        let Some((sql, params)) = selection.bind(LAST_DEATH, now.into()) else { return Ok(0) };
        // What dies again meanwhile is left out. The relay's clock says when, and may differ from ours.
        let deaths = self.read(sql, &params[..3]).await?;
        let last = deaths.iter().filter_map(|row| DB::time(row, 0)).max();
        let Some((sql, params)) = last.and_then(|last| selection.bind(statements, last.into()))
        else {
            return Ok(0);
        };
        let params = [&params[..], &[now.into()]].concat();
        loop {
            let page = self.write(StorePhase::Business, sql, &params).await?;
            if page.is_empty() {
                return Ok(rows);
            }
            rows += page.len() as u64;
            let names = BTreeSet::from_iter(page.iter().filter_map(|row| DB::text(row, 0)));
            self.wakeups.announce(&Vec::from_iter(names.into_iter().map(Work::Destination)));
        }
    }

    async fn discard_events(&self, recipient: &Recipient, ids: Vec<&str>) -> sqlx::Result<u64> {
        let [service, name] = [recipient.service(), recipient.destination()].map(Into::into);
        let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
        session.fetch(DB::EVENTS.lock, &[service, name]).await?;
        let mut rows = Vec::new();
        for id in ids {
            rows.extend(session.fetch(DISCARD_EVENT, &[service, name, id.into()]).await?);
        }
        let keys = rows.iter().filter_map(|row| DB::text(row, 0)).collect();
        promote(&mut session, recipient, keys, Timestamp::now()).await?;
        session.commit().await?;
        self.wakeups.announce(&[Work::Destination(recipient.destination.clone())]);
        Ok(rows.len() as u64)
    }
}
