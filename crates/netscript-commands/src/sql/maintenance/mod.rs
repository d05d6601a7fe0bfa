//! The operator's side of a store.

mod dead_letters;
mod entries;
mod prune;

use std::collections::BTreeMap;

pub use self::entries::{Entry, EntryState, Selection};
use super::{Dialect, SqlStore};
use crate::relay::Recipient;
use crate::{Backlog, Failure, Maintenance, Prune, Pruned, Timestamp};

impl<DB: Dialect> SqlStore<DB> {
    pub(super) async fn count_backlogs(&self) -> Result<Vec<(Recipient, Backlog)>, Failure> {
        let rows = self.read(DB::EVENTS.backlogs, &[]).await?;
        let (now, mut backlogs) = (Timestamp::now(), BTreeMap::<_, Backlog>::new());
        for row in &rows {
            let text = |column| DB::text(row, column).unwrap_or_default();
            let count = |column| DB::integer(row, column).unwrap_or(0).unsigned_abs();
            let age = DB::time(row, 4).filter(|&due| due <= now).map(|due| now.duration_since(due));
            let backlog = backlogs.entry(Recipient::new(text(0), text(1))).or_default();
            *backlog = backlog.and(Backlog::new(count(2), count(3), age));
        }
        Ok(backlogs.into_iter().collect())
    }
}

impl<DB: Dialect> Maintenance for SqlStore<DB> {
    async fn backlog(&self) -> Result<Backlog, Failure> {
        let backlogs = self.count_backlogs().await?.into_iter().map(|(_, backlog)| backlog);
        Ok(backlogs.fold(Backlog::default(), Backlog::and))
    }

    async fn redrive(&self, id: &str) -> Result<bool, Failure> {
        Ok(self.redrive_all(&Selection::all().with_id(id)).await? > 0)
    }

    async fn prune_page(&self, prune: Prune) -> Result<Pruned, Failure> {
        self.prune_one_page(prune).await
    }
}
