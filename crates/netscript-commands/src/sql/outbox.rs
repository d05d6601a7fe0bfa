//! Leases and their settlement.

use std::collections::BTreeMap;

use futures_util::Stream;
use serde::Serialize;

use super::driver::{Param, list};
use super::session::{Session, in_time};
use super::wakeups::Work;
use super::{Dialect, SqlStore};
use crate::relay::{Disposition, Lease, LeasedRow, OutboxStore, Recipient, Settlement};
use crate::store::{Origin, OutboxRow, Provider};
use crate::{Backlog, Failure, StorePhase, Timestamp};

const ANNOUNCE: &str = "
    INSERT INTO netscript_command_subscription (service, destination, topics_json)
    VALUES ($1, $2, '{}') ON CONFLICT DO NOTHING";

/// The services with pending rows for a destination and no relay for it. It hops along the index.
const UNSERVED_OWNERS: &str = "
    WITH RECURSIVE owners(name) AS (
      SELECT CAST('' AS text)
      UNION ALL
      SELECT (SELECT service FROM netscript_command_outbox
              WHERE coalesce(published_at, terminal_at) IS NULL AND destination = $1 AND service > name
              ORDER BY service LIMIT 1)
      FROM owners WHERE name IS NOT NULL)
    SELECT name FROM owners WHERE name <> '' AND NOT EXISTS (
      SELECT 1 FROM netscript_command_subscription WHERE service = name AND destination = $1)";

impl<DB: Dialect> SqlStore<DB> {
    pub(super) async fn unserved_owners(
        session: &mut Session<DB>,
        destination: &str,
    ) -> sqlx::Result<Vec<String>> {
        let rows = session.fetch(UNSERVED_OWNERS, &[destination.into()]).await?;
        Ok(rows.iter().filter_map(|row| DB::text(row, 0)).collect())
    }

    async fn lease_rows(&self, lease: &Lease) -> sqlx::Result<Vec<DB::Row>> {
        let (service, destination) = (self.owner.of(lease.service()), lease.destination());
        let recipient = Recipient::new(&service, destination);
        let is_new = !service.is_empty() && !self.announced.lock().await.contains(&recipient);

        let mut session = Session::begin(self, DB::BEGIN_UPKEEP).await?;
        if is_new {
            session.fetch(ANNOUNCE, &[(&service).into(), destination.into()]).await?;
        }
        // A relay outside any service stands in for those that have none.
        let owners = match service.is_empty() {
            true => Self::unserved_owners(&mut session, destination).await?,
            false => vec![service],
        };
        let owners = list(owners.into_iter().chain([String::new()]));
        let params = [
            lease.token().into(),
            lease.until().into(),
            lease.now().into(),
            Param::Integer(lease.limit() as i64),
            destination.into(),
            (&owners).into(),
        ];
        let rows = session.fetch(DB::LEASE, &params).await?;
        session.commit().await?;
        if is_new {
            self.announced.lock().await.insert(recipient);
        }
        Ok(rows)
    }
}

impl<DB: Dialect> OutboxStore for SqlStore<DB> {
    fn provider(&self) -> Provider {
        DB::CAPABILITIES.provider()
    }

    async fn claim(&self, lease: &Lease) -> Result<Vec<LeasedRow>, Failure> {
        let rows = in_time(StorePhase::Claim, self.lease_rows(lease)).await?;
        Ok(rows.iter().map(leased_row::<DB>).collect())
    }

    async fn settle(
        &self,
        token: &str,
        now: Timestamp,
        settlements: &[Settlement],
    ) -> Result<Vec<String>, Failure> {
        let changes: BTreeMap<_, _> =
            settlements.iter().map(|row| (row.id(), Change::new(row.disposition(), now))).collect();
        let changes = serde_json::to_string(&changes)
            .map_err(|error| Failure::store(StorePhase::Complete, false).caused_by(error))?;
        let rows = self
            .write(StorePhase::Complete, DB::SETTLE, &[token.into(), now.into(), (&changes).into()])
            .await?;
        Ok(rows.iter().filter_map(|row| DB::text(row, 0)).collect())
    }

    fn rows_due(&self, destination: &str) -> impl Stream<Item = ()> {
        self.wakeups.listen(vec![Work::Destination(destination.to_owned())])
    }

    fn join_service(&self, name: &str) {
        self.owner.join(name);
    }

    async fn tidy(
        &self,
        service: Option<&str>,
        destinations: &[&str],
        cutoff: Timestamp,
    ) -> Result<(), Failure> {
        self.tidy_for(&self.owner.of(service), destinations, cutoff).await
    }

    async fn backlogs(&self) -> Result<Vec<(Recipient, Backlog)>, Failure> {
        self.count_backlogs().await
    }
}

/// Reads the `leased_columns`.
pub(super) fn leased_row<DB: Dialect>(row: &DB::Row) -> LeasedRow {
    let text = |column| DB::text(row, column).unwrap_or_default();
    let integer = |column| DB::integer(row, column).unwrap_or_default();
    let time = |column| DB::time(row, column).unwrap_or(Timestamp::UNIX_EPOCH);
    LeasedRow {
        row: OutboxRow {
            id: text(0),
            origin: Origin {
                execution_id: text(1),
                command_name: text(2),
                command_version: integer(3),
                correlation_id: text(4),
            },
            destination: text(5),
            topic: text(6),
            payload_json: text(7),
            dedupe_key: text(8),
            traceparent: DB::text(row, 9),
            tracestate: DB::text(row, 10),
            available_at: time(11),
        },
        attempt_count: integer(12),
        claim_token: text(13),
        claim_until: time(14),
    }
}

/// The new column values of one row, as `SETTLE` reads them.
#[derive(Default, Serialize)]
pub(super) struct Change<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    published: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) terminal: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) retry: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) refund: Option<u8>,
}

impl<'a> Change<'a> {
    pub(super) fn new(disposition: &'a Disposition, now: Timestamp) -> Self {
        let unchanged = Self::default();
        match disposition {
            Disposition::Published(acceptance) => Self {
                published: Some(true),
                identity: acceptance.as_ref().map(|acceptance| acceptance.identity()),
                accepted: acceptance.as_ref().map(|acceptance| acceptance.accepted_at()),
                ..unchanged
            },
            Disposition::Retry(class, at) => {
                Self { failure: Some(class.name()), retry: Some(*at), ..unchanged }
            }
            Disposition::Terminal(class) => {
                Self { failure: Some(class.name()), terminal: Some(now), ..unchanged }
            }
            Disposition::HandedBack => Self { refund: Some(1), ..unchanged },
        }
    }
}
