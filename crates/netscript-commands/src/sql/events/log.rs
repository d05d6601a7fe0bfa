//! Reads the log without ever stepping over an event.
//!
//! On PostgreSQL a later position can commit before an earlier one. So a reader stops at a missing
//! position, until every transaction that could have drawn it has ended. Writers never wait for this.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep};

use crate::feed::log::{Log, Logged, Page, Wanted};
use crate::sql::driver::Param;
use crate::sql::session::{Session, in_time};
use crate::sql::{Dialect, SqlStore};
use crate::{Failure, StorePhase};

const PAGE_ROWS: usize = 512;
const PAGE_BYTES: i64 = 1 << 20;

/// How long one read waits for a writer. The server ends one that has fallen silent after 5 s.
const PATIENCE: Duration = Duration::from_secs(2);

const STANDBY: &str = "a standby cannot tell which events are still to commit; use the primary";

macro_rules! sizes {
    ($keyed:literal) => {
        concat!(
            "SELECT position, CAST(octet_length(payload_json) AS bigint) FROM netscript_command_event
             WHERE position > $1 AND position <= $2",
            $keyed,
            " ORDER BY position LIMIT $3"
        )
    };
}

const NEWEST: &str = "
    SELECT max(position) FROM netscript_command_event
    UNION ALL SELECT max(position) FROM netscript_command_pruned";

/// How far one page of the log goes.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub(super) end: i64,
    pub(super) is_full: bool,
    /// Whether it ends before a position that has yet to commit.
    pub(super) is_held_up: bool,
}

impl<DB: Dialect> Session<DB> {
    pub(super) async fn newest_position(&mut self) -> sqlx::Result<i64> {
        let rows = self.fetch(NEWEST, &[]).await?;
        Ok(rows.iter().filter_map(|row| DB::integer(row, 0)).max().unwrap_or(0))
    }

    /// The page after `after`, in which nothing can commit later.
    pub(super) async fn reach(&mut self, after: i64) -> sqlx::Result<Reach> {
        let sizes = self.sizes(after, i64::MAX, None).await?;
        let unbroken =
            sizes.iter().zip(after + 1..).take_while(|(row, next)| row.0 == *next).count();
        match sizes.last() {
            Some(&(last, _)) if unbroken == 0 && self.outwait_writers().await? => {
                let reach = self.reach_through(after, last, None).await?;
                Ok(Reach { is_full: reach.is_full || sizes.len() == PAGE_ROWS, ..reach })
            }
            _ => {
                Ok(Reach { is_held_up: unbroken < sizes.len(), ..page(after, &sizes[..unbroken]) })
            }
        }
    }

    /// The page after `after`, where everything up to `through` is known to have committed.
    async fn reach_through(
        &mut self,
        after: i64,
        through: i64,
        key: Option<&str>,
    ) -> sqlx::Result<Reach> {
        let reach = page(after, &self.sizes(after, through, key).await?);
        Ok(if reach.is_full { reach } else { Reach { end: through, ..reach } })
    }

    async fn sizes(
        &mut self,
        after: i64,
        through: i64,
        key: Option<&str>,
    ) -> sqlx::Result<Vec<(i64, i64)>> {
        let params =
            [after.into(), through.into(), Param::Integer(PAGE_ROWS as i64), Param::Text(key)];
        let rows = match key {
            Some(_) => self.fetch(sizes!(" AND order_key = $4"), &params).await?,
            None => self.fetch(sizes!(""), &params[..3]).await?,
        };
        let size = |row| Some((DB::integer(row, 0)?, DB::integer(row, 1).unwrap_or(0)));
        Ok(rows.iter().filter_map(size).collect())
    }

    /// Waits for those who are writing events now, and gives whether they have all ended.
    async fn outwait_writers(&mut self) -> sqlx::Result<bool> {
        let Some(query) = DB::EVENTS.writers else { return Ok(true) };
        let (started, mut awaited) = (Instant::now(), None::<Vec<String>>);
        loop {
            let rows = self.fetch(query, &[]).await?;
            let writers: Option<Vec<_>> = rows.iter().map(|row| DB::text(row, 0)).collect();
            let writers = writers.ok_or_else(|| sqlx::Error::Configuration(STANDBY.into()))?;
            let is_awaited =
                |writer: &String| awaited.as_ref().is_none_or(|all| all.contains(writer));
            let remaining: Vec<_> = writers.into_iter().filter(is_awaited).collect();
            if remaining.is_empty() || started.elapsed() > PATIENCE {
                return Ok(remaining.is_empty());
            }
            awaited = Some(remaining);
            sleep(started.elapsed() / 4).await;
        }
    }

    async fn read_page(&mut self, wanted: Wanted<'_>) -> sqlx::Result<Page> {
        let Wanted { service, topics, key, after, through } = wanted;
        let Reach { end, is_full, .. } = match through {
            Some(through) => self.reach_through(after, through, key).await?,
            None => self.reach(after).await?,
        };
        let mut page = Page { end, is_full, ..Page::default() };
        let params = [service.into(), topics.into(), after.into(), end.into(), Param::Text(key)];
        let rows = match key {
            _ if end == after => return Ok(page),
            Some(_) => self.fetch(DB::EVENTS.read_key, &params).await?,
            None => self.fetch(DB::EVENTS.read, &params[..4]).await?,
        };
        for row in &rows {
            match DB::integer(row, 0).zip(DB::text(row, 1)) {
                Some((position, topic)) => {
                    let (key, payload) = (DB::text(row, 2), DB::text(row, 3).unwrap_or_default());
                    page.events.push(Logged { position, topic, key, payload });
                }
                None => page.is_pruned = true,
            }
        }
        page.events.sort_by_key(|event| event.position);
        Ok(page)
    }
}

/// As many of these events as fit, and at least one.
fn page(after: i64, sizes: &[(i64, i64)]) -> Reach {
    let (mut end, mut bytes) = (after, 0);
    for &(position, size) in sizes {
        if bytes >= PAGE_BYTES {
            return Reach { end, is_full: true, is_held_up: false };
        }
        (end, bytes) = (position, bytes + size);
    }
    Reach { end, is_full: sizes.len() == PAGE_ROWS, is_held_up: false }
}

impl<DB: Dialect> Log for SqlStore<DB> {
    fn owner(&self, caller: Option<&str>) -> String {
        self.owner.of(caller)
    }

    fn newest(&self) -> BoxFuture<'_, Result<i64, Failure>> {
        Box::pin(in_time(StorePhase::Business, async {
            let mut session = Session::reading(self).await?;
            let newest = session.newest_position().await?;
            while !session.outwait_writers().await? {}
            session.commit().await.map(|()| newest)
        }))
    }

    fn read<'a>(&'a self, wanted: Wanted<'a>) -> BoxFuture<'a, Result<Page, Failure>> {
        Box::pin(in_time(StorePhase::Business, async move {
            let mut session = Session::reading(self).await?;
            let page = session.read_page(wanted).await?;
            session.commit().await.map(|()| page)
        }))
    }
}
