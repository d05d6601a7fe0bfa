//! Looking at single rows.

use crate::relay::Recipient;
use crate::sql::driver::Param;
use crate::sql::{Dialect, SqlStore};
use crate::{Failure, Timestamp};

/// Some of the messages and events that wait for delivery.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Selection {
    service: Option<String>,
    destination: Option<String>,
    id: Option<String>,
}

impl Selection {
    /// Those of every service and destination.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only those of this service. An empty name selects the rows that have no owner.
    pub fn with_service(self, name: impl Into<String>) -> Self {
        Self { service: Some(name.into()), ..self }
    }

    /// Only those for this sink or subscription.
    pub fn with_destination(self, name: impl Into<String>) -> Self {
        Self { destination: Some(name.into()), ..self }
    }

    /// Only this message, or this event for each of its subscriptions.
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// The statement of a `selecting!` pair that fits, and its parameters. `None` if no row can
    /// match, and PostgreSQL would refuse to look.
    pub(super) fn bind<'a>(
        &'a self,
        [of_many, of_one]: [&'static str; 2],
        last: Param<'a>,
    ) -> Option<(&'static str, [Param<'a>; 4])> {
        let texts = [&self.service, &self.destination, &self.id].map(Option::as_deref);
        let [service, destination, id] = texts.map(Param::Text);
        let statement = if self.id.is_some() { of_one } else { of_many };
        let is_storable = !texts.iter().flatten().any(|text| text.contains('\0'));
        is_storable.then_some((statement, [service, destination, id, last]))
    }
}

/// Two statements, in which a selection follows each `$part`: the first without an id, the second
/// with one, so that it can use the primary key.
macro_rules! selecting {
    ($($part:expr),+; $end:expr) => {
        [
            concat!($($part, selecting!(@recipient), " AND $3 IS NULL ",)+ $end),
            concat!($($part, selecting!(@recipient), " AND id = $3 ",)+ $end),
        ]
    };
    (@recipient) => {
        " ($1 IS NULL OR service = $1) AND ($2 IS NULL OR destination = $2)"
    };
}
pub(super) use selecting;

macro_rules! entries {
    ($of_messages:literal, $of_events:literal) => {
        selecting!(
            concat!(
                "SELECT id, service, destination, topic, NULL, CAST(attempt_count AS bigint),
                   last_failure, available_at, terminal_at, correlation_id,
                   CASE WHEN $3 IS NOT NULL THEN payload_json END
                 FROM netscript_command_outbox WHERE ", $of_messages, " AND"
            ),
            concat!(
                "UNION ALL
                 SELECT id, service, destination, topic, order_key, CAST(attempt_count AS bigint),
                   last_failure, available_at, terminal_at, correlation_id,
                   CASE WHEN $3 IS NOT NULL THEN payload_json END
                 FROM netscript_command_delivery WHERE ", $of_events, " AND"
            );
            "ORDER BY 1, 2, 3 LIMIT $4"
        )
    };
}

const PENDING: [&str; 2] =
    entries!("coalesce(published_at, terminal_at) IS NULL", "terminal_at IS NULL");
const DEAD: [&str; 2] = entries!("terminal_at IS NOT NULL", "terminal_at IS NOT NULL");

/// A message, or an event for one subscription, that has not been delivered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The id of the message or the event.
    pub id: String,
    /// Who is to get it.
    pub recipient: Recipient,
    /// Its kind.
    pub topic: String,
    /// The key that orders it.
    pub key: Option<String>,
    /// What happens to it next.
    pub state: EntryState,
    /// The attempts so far.
    pub attempts: u64,
    /// The class of the last failure. The log has its text.
    pub last_failure: Option<String>,
    /// The id of the request that wrote it.
    pub correlation_id: String,
    /// Its JSON, if it was selected by its id.
    pub payload: Option<String>,
}

/// Where an [`Entry`] stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryState {
    /// It is sent from this time on.
    Due(Timestamp),
    /// It waits for an earlier event of its key.
    Waiting,
    /// The relay gave up at this time.
    Dead(Timestamp),
}

impl<DB: Dialect> SqlStore<DB> {
    /// Up to `limit` of the selected entries that are still to be tried, by id. An event has an
    /// entry once a relay has come to it. Fails if the database does.
    pub async fn pending(&self, selection: &Selection, limit: u32) -> Result<Vec<Entry>, Failure> {
        self.entries(PENDING, selection, limit).await
    }

    /// Like [`pending`](Self::pending), for the entries that the relay has given up on. Fails if
    /// the database does.
    pub async fn dead_letters(
        &self,
        selection: &Selection,
        limit: u32,
    ) -> Result<Vec<Entry>, Failure> {
        self.entries(DEAD, selection, limit).await
    }

    async fn entries(
        &self,
        statements: [&'static str; 2],
        selection: &Selection,
        limit: u32,
    ) -> Result<Vec<Entry>, Failure> {
        let Some((sql, params)) = selection.bind(statements, i64::from(limit).into()) else {
            return Ok(Vec::new());
        };
        Ok(self.read(sql, &params).await?.iter().map(entry::<DB>).collect())
    }
}

fn entry<DB: Dialect>(row: &DB::Row) -> Entry {
    let text = |column| DB::text(row, column).unwrap_or_default();
    let (due, dead) = (DB::time(row, 7), DB::time(row, 8));
    Entry {
        id: text(0),
        recipient: Recipient::new(text(1), text(2)),
        topic: text(3),
        key: DB::text(row, 4),
        state: dead
            .map(EntryState::Dead)
            .or(due.map(EntryState::Due))
            .unwrap_or(EntryState::Waiting),
        attempts: DB::integer(row, 5).unwrap_or(0).unsigned_abs(),
        last_failure: DB::text(row, 6),
        correlation_id: text(9),
        payload: DB::text(row, 10),
    }
}
