use super::driver::Param;
use super::{Dialect, SqlStore};
use crate::text::is_bounded;
use crate::{Backlog, Failure, Maintenance, Prune, PruneTarget, Pruned, StorePhase, Timestamp};

const BACKLOG: &str = "
    SELECT count(*), (SELECT count(*) FROM netscript_command_outbox WHERE terminal_at IS NOT NULL), min(available_at)
    FROM netscript_command_outbox WHERE published_at IS NULL AND terminal_at IS NULL";

const REDRIVE: &str = "
    UPDATE netscript_command_outbox
    SET terminal_at = NULL, attempt_count = 0, available_at = $2, claim_token = NULL, claim_until = NULL
    WHERE id = $1 AND terminal_at IS NOT NULL RETURNING 1";

impl<DB: Dialect> Maintenance for SqlStore<DB> {
    async fn backlog(&self) -> Result<Backlog, Failure> {
        let rows = self.read(BACKLOG, &[]).await?;
        let count = |column| {
            rows.first().and_then(|row| DB::integer(row, column)).unwrap_or(0).unsigned_abs()
        };
        let now = Timestamp::now();
        let oldest_due = rows.first().and_then(|row| DB::time(row, 2)).filter(|&due| due <= now);
        Ok(Backlog::new(count(0), count(1), oldest_due.map(|due| now.duration_since(due))))
    }

    async fn redrive(&self, id: &str) -> Result<bool, Failure> {
        let params = [id.into(), Timestamp::now().into()];
        let redriven =
            is_bounded(id) && !self.write(StorePhase::Business, REDRIVE, &params).await?.is_empty();
        if redriven {
            self.rows_due.notify_one();
        }
        Ok(redriven)
    }

    async fn prune_page(&self, prune: Prune) -> Result<Pruned, Failure> {
        let select_page = match prune.target() {
            PruneTarget::Receipts => {
                "SELECT id FROM netscript_command_receipt WHERE id > $1 ORDER BY id LIMIT $2"
            }
            _ => "SELECT id FROM netscript_command_outbox WHERE id > $1 ORDER BY id LIMIT $2",
        };
        let page = self
            .read(select_page, &[prune.cursor().into(), Param::Integer(Prune::PAGE_SIZE as i64)])
            .await?;
        let last = page.last().and_then(|row| DB::text(row, 0));
        let (Some(last), Some(cutoff)) = (last, Timestamp::now().checked_sub(prune.age())) else {
            return Ok(Pruned::new(0, None));
        };
        let params = [prune.cursor().into(), (&last).into(), cutoff.into()];
        let deleted =
            self.write(StorePhase::Business, DB::prune(prune.target()), &params).await?.len();
        Ok(Pruned::new(deleted as u64, (page.len() == Prune::PAGE_SIZE).then(|| prune.after(last))))
    }
}
