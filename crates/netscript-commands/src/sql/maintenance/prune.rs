//! Deleting what is old, in short transactions.

use std::collections::{BTreeMap, BTreeSet};

use crate::sql::driver::{Param, list};
use crate::sql::session::{Session, in_time};
use crate::sql::{Dialect, SqlStore};
use crate::telemetry::contain;
use crate::{Failure, Prune, PruneTarget, Pruned, StorePhase, Timestamp};

const EVENT_PAGE: &str = "
    SELECT position, occurred_at, service FROM netscript_command_event
    WHERE position > $1 ORDER BY position LIMIT $2";

/// An event stays until each subscription that can see it has gone past it.
const DELETE_EVENTS: &str = "
    DELETE FROM netscript_command_event AS e
    WHERE position > $1 AND position <= $2 AND ($3 = '' OR service IN ($3, '')) AND NOT EXISTS (
      SELECT 1 FROM netscript_command_subscription AS s
      WHERE s.position < e.position AND (s.service = '' OR e.service IN (s.service, '')))
    RETURNING service, position";

const NOTE_PRUNED: &str = "
    INSERT INTO netscript_command_pruned AS known VALUES ($1, $2)
    ON CONFLICT (service) DO UPDATE SET position = $2 WHERE known.position < $2";

/// For the relay, which has days of events to look at.
const LARGE_PAGE: usize = 1000;

/// What became of one page of old events.
struct Sweep {
    deleted: u64,
    end: i64,
    is_full: bool,
    /// The owners of the events that a subscription has yet to take.
    held: BTreeSet<String>,
}

impl<DB: Dialect> SqlStore<DB> {
    pub(super) async fn prune_one_page(&self, prune: Prune) -> Result<Pruned, Failure> {
        let Some(cutoff) = Timestamp::now().checked_sub(prune.age()) else {
            return Ok(Pruned::new(0, None));
        };
        let Some(delete_page) = DB::prune(prune.target()) else {
            let after = prune.cursor().parse().unwrap_or(0);
            let Sweep { deleted, end, is_full, .. } =
                self.prune_events("", after, Prune::PAGE_SIZE, cutoff).await?;
            return Ok(Pruned::new(deleted, is_full.then(|| prune.after(end.to_string()))));
        };
        let select_page = match prune.target() {
            PruneTarget::Receipts => {
                "SELECT id FROM netscript_command_receipt WHERE id > $1 ORDER BY id LIMIT $2"
            }
            _ => "SELECT id FROM netscript_command_outbox WHERE id > $1 ORDER BY id LIMIT $2",
        };
        let page = self
            .read(select_page, &[prune.cursor().into(), Param::Integer(Prune::PAGE_SIZE as i64)])
            .await?;
        let Some(last) = page.last().and_then(|row| DB::text(row, 0)) else {
            return Ok(Pruned::new(0, None));
        };
        let params = [prune.cursor().into(), (&last).into(), cutoff.into()];
        let deleted = self.write(StorePhase::Business, delete_page, &params).await?.len();
        Ok(Pruned::new(deleted as u64, (page.len() == Prune::PAGE_SIZE).then(|| prune.after(last))))
    }

    /// What a running relay does. Unlike a prune, it reads only rows that are old.
    pub(in crate::sql) async fn tidy_for(
        &self,
        service: &str,
        destinations: &[&str],
        cutoff: Timestamp,
    ) -> Result<(), Failure> {
        let names = list(destinations.iter().copied());
        let mut from = Some(Timestamp::UNIX_EPOCH);
        while let Some(due) = from {
            let params = [service.into(), (&names).into(), due.into(), cutoff.into()];
            let rows = self.write(StorePhase::Business, DB::EVENTS.prune_messages, &params).await?;
            from = rows.iter().filter_map(|row| DB::time(row, 0)).max();
        }
        self.tidy_events(service, cutoff).await?;
        if service.is_empty() {
            return Ok(());
        }
        in_time(StorePhase::Business, self.warn_of_orphans(service, destinations)).await
    }

    /// Neither reads another service's events twice, nor on past its own that must stay.
    async fn tidy_events(&self, service: &str, cutoff: Timestamp) -> Result<(), Failure> {
        let mut after = self.tidied.lock().await.get(service).copied().unwrap_or(0);
        let mut is_clean = true;
        loop {
            let sweep = self.prune_events(service, after, LARGE_PAGE, cutoff).await?;
            after = sweep.end;
            is_clean &= sweep.held.is_empty();
            if is_clean {
                self.tidied.lock().await.insert(service.to_owned(), after);
            }
            if !sweep.is_full || sweep.held.contains(service) {
                return Ok(());
            }
        }
    }

    async fn prune_events(
        &self,
        service: &str,
        after: i64,
        rows: usize,
        cutoff: Timestamp,
    ) -> Result<Sweep, Failure> {
        let page = self.read(EVENT_PAGE, &[after.into(), Param::Integer(rows as i64)]).await?;
        let old = page.iter().take_while(|row| DB::time(row, 1).is_some_and(|at| at < cutoff));
        let mut owners: BTreeMap<_, _> =
            old.filter_map(|row| DB::integer(row, 0).zip(DB::text(row, 2))).collect();
        let end = owners.last_key_value().map_or(after, |(position, _)| *position);
        let is_full = owners.len() == rows;

        owners.retain(|_, owner| service.is_empty() || owner.is_empty() || owner == service);
        let mut gone = Vec::new();
        if !owners.is_empty() {
            gone = in_time(StorePhase::Business, self.delete_events(service, after, end)).await?;
        }
        for (position, _) in &gone {
            owners.remove(position);
        }
        Ok(Sweep { deleted: gone.len() as u64, end, is_full, held: owners.into_values().collect() })
    }

    /// Gives the position and the owner of each.
    async fn delete_events(
        &self,
        service: &str,
        after: i64,
        end: i64,
    ) -> sqlx::Result<Vec<(i64, String)>> {
        let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
        let rows =
            session.fetch(DELETE_EVENTS, &[after.into(), end.into(), service.into()]).await?;
        let mut gone: Vec<_> =
            rows.iter().filter_map(|row| DB::integer(row, 1).zip(DB::text(row, 0))).collect();
        gone.sort_unstable();
        let last: BTreeMap<_, _> =
            gone.iter().map(|(position, owner)| (owner, *position)).collect();
        for (owner, position) in last {
            session.fetch(NOTE_PRUNED, &[owner.into(), position.into()]).await?;
        }
        session.commit().await.map(|()| gone)
    }

    /// A renamed service, or a worker with a name of its own, would else leave rows in silence.
    async fn warn_of_orphans(&self, service: &str, destinations: &[&str]) -> sqlx::Result<()> {
        let mut session = Session::reading(self).await?;
        for destination in destinations {
            let owners = Self::unserved_owners(&mut session, destination).await?;
            for owner in owners.iter().filter(|owner| *owner != service) {
                contain(|| {
                    tracing::warn!(
                        owner,
                        destination,
                        "outbox rows belong to a service that runs no relay for them; \
                         if they are this relay's, name their owner in the store's `with_service`"
                    )
                });
            }
        }
        session.commit().await
    }
}
