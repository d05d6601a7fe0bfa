//! Deleting what is old, in short transactions.

use std::collections::BTreeMap;

use crate::sql::driver::{Param, list};
use crate::sql::session::{Session, in_time};
use crate::sql::{Dialect, SqlStore};
use crate::telemetry::contain;
use crate::{Failure, Prune, PruneTarget, Pruned, StorePhase, Timestamp};

const EVENT_PAGE: &str = "
    SELECT position, occurred_at FROM netscript_command_event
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

impl<DB: Dialect> SqlStore<DB> {
    pub(super) async fn prune_one_page(&self, prune: Prune) -> Result<Pruned, Failure> {
        let Some(cutoff) = Timestamp::now().checked_sub(prune.age()) else {
            return Ok(Pruned::new(0, None));
        };
        let select_page = match prune.target() {
            PruneTarget::Events => {
                let after = prune.cursor().parse().unwrap_or(0);
                let (deleted, next) =
                    self.prune_events("", after, Prune::PAGE_SIZE, cutoff).await?;
                return Ok(Pruned::new(deleted, next.map(|next| prune.after(next.to_string()))));
            }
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
        let deleted =
            self.write(StorePhase::Business, DB::prune(prune.target()), &params).await?.len();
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
        let mut next = Some(0);
        while let Some(after) = next {
            next = self.prune_events(service, after, LARGE_PAGE, cutoff).await?.1;
        }
        if service.is_empty() {
            return Ok(());
        }
        in_time(StorePhase::Business, self.warn_of_orphans(service, destinations)).await
    }

    /// Gives the number deleted, and the position from which to go on if there may be more.
    async fn prune_events(
        &self,
        service: &str,
        after: i64,
        rows: usize,
        cutoff: Timestamp,
    ) -> Result<(u64, Option<i64>), Failure> {
        let page = self.read(EVENT_PAGE, &[after.into(), Param::Integer(rows as i64)]).await?;
        let old = page.iter().take_while(|row| DB::time(row, 1).is_some_and(|at| at < cutoff));
        let old: Vec<_> = old.filter_map(|row| DB::integer(row, 0)).collect();
        let Some(&end) = old.last() else { return Ok((0, None)) };
        let deleting = async {
            let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
            let gone =
                session.fetch(DELETE_EVENTS, &[after.into(), end.into(), service.into()]).await?;
            let mut last = BTreeMap::new();
            for (owner, position) in
                gone.iter().filter_map(|row| DB::text(row, 0).zip(DB::integer(row, 1)))
            {
                last.entry(owner)
                    .and_modify(|last| *last = position.max(*last))
                    .or_insert(position);
            }
            for (owner, position) in &last {
                session.fetch(NOTE_PRUNED, &[owner.into(), Param::Integer(*position)]).await?;
            }
            session.commit().await.map(|()| gone.len() as u64)
        };
        Ok((in_time(StorePhase::Business, deleting).await?, (old.len() == rows).then_some(end)))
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
