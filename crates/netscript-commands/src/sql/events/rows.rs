//! Steps on the rows of one subscription, within a transaction.

use crate::Timestamp;
use crate::relay::{Disposition, Recipient, Settlement};
use crate::sql::Dialect;
use crate::sql::driver::{Param, list};
use crate::sql::outbox::Change;
use crate::sql::session::Session;

const RELEASE: &str = "
    UPDATE netscript_command_delivery
    SET claim_token = NULL, claim_until = NULL, available_at = coalesce($5, available_at),
        terminal_at = $6, last_failure = coalesce($7, last_failure), attempt_count = attempt_count - $8
    WHERE service = $1 AND destination = $2 AND id = $3 AND claim_token = $4 RETURNING id";

/// Runs a statement of a subscription, which takes its service and its name first.
pub(in crate::sql) async fn fetch_for<DB: Dialect, const N: usize>(
    session: &mut Session<DB>,
    recipient: &Recipient,
    sql: &'static str,
    more: [Param<'_>; N],
) -> sqlx::Result<Vec<DB::Row>> {
    let first = [Param::from(&recipient.service), Param::from(&recipient.destination)];
    session.fetch(sql, &[&first[..], &more[..]].concat()).await
}

/// Returns the id of each row that it changed, and the key of each that is gone.
pub(super) async fn settle<DB: Dialect>(
    session: &mut Session<DB>,
    recipient: &Recipient,
    token: &str,
    now: Timestamp,
    settlements: &[Settlement],
) -> sqlx::Result<Vec<DB::Row>> {
    let is_delivered = |row: &&Settlement| matches!(row.disposition(), Disposition::Published(_));
    let (delivered, others): (Vec<_>, Vec<_>) = settlements.iter().partition(is_delivered);
    let ids = list(delivered.into_iter().map(Settlement::id));
    let mut rows =
        fetch_for(session, recipient, DB::EVENTS.finish, [(&ids).into(), token.into()]).await?;
    for row in others {
        let Change { retry, terminal, failure, refund, .. } = Change::new(row.disposition(), now);
        let params = [
            row.id().into(),
            token.into(),
            Param::Time(retry),
            Param::Time(terminal),
            Param::Text(failure),
            Param::Integer(refund.unwrap_or(0).into()),
        ];
        rows.extend(fetch_for(session, recipient, RELEASE, params).await?);
    }
    Ok(rows)
}

/// Lets the first row of each key go. The session must hold the subscription's lock.
pub(in crate::sql) async fn promote<DB: Dialect>(
    session: &mut Session<DB>,
    recipient: &Recipient,
    mut keys: Vec<String>,
    now: Timestamp,
) -> sqlx::Result<()> {
    if !keys.is_empty() {
        keys.sort_unstable();
        keys.dedup();
        fetch_for(session, recipient, DB::EVENTS.promote, [(&list(keys)).into(), now.into()])
            .await?;
    }
    Ok(())
}
