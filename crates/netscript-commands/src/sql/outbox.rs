//! Leases and their settlement.

use std::collections::BTreeMap;

use serde::Serialize;

use super::driver::Param;
use super::{Dialect, SqlStore};
use crate::relay::{Disposition, Lease, LeasedRow, OutboxStore, Settlement};
use crate::store::{Origin, OutboxRow, Provider};
use crate::{Failure, StorePhase, Timestamp};

impl<DB: Dialect> OutboxStore for SqlStore<DB> {
    fn provider(&self) -> Provider {
        DB::CAPABILITIES.provider()
    }

    async fn claim(&self, lease: &Lease) -> Result<Vec<LeasedRow>, Failure> {
        let params = [
            lease.token().into(),
            lease.until().into(),
            lease.now().into(),
            Param::Integer(lease.limit() as i64),
        ];
        let rows = self.write(StorePhase::Claim, DB::LEASE, &params).await?;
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

    async fn rows_due(&self) {
        self.rows_due.notified().await;
    }
}

fn leased_row<DB: Dialect>(row: &DB::Row) -> LeasedRow {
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
struct Change<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    published: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terminal: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refund: Option<u8>,
}

impl<'a> Change<'a> {
    fn new(disposition: &'a Disposition, now: Timestamp) -> Self {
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
