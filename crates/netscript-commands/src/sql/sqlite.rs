//! SQLite, where a command holds the file's one write lock from its first statement.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use sqlx::encode::IsNull;
use sqlx::sqlite::{
    SqliteArgumentsBuffer, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions,
    SqliteSynchronous, SqliteTypeInfo, SqliteValueRef,
};
use sqlx::{ConnectOptions, Decode, Encode, Sqlite, SqliteConnection, SqlitePool, Type};

use super::SqliteStore;
use super::dialect::{
    Statements, complete_receipt, due_rows, insert_audit, insert_event, insert_outbox,
    insert_receipt, leased_columns, prune_statement,
};
use super::errors::Cause;
use super::events::{EventStatements, event_statements};
use super::session::{Patience, Progress};
use crate::store::{Capabilities, Provider};
use crate::{BoxError, Isolation, PruneTarget, Timestamp};

impl SqliteStore {
    /// Opens a URL such as `sqlite:orders.db` or `sqlite::memory:`, in WAL mode with durable
    /// commits. It creates the file if that is missing, but no table. Fails if the URL is invalid,
    /// or if the file cannot be opened or created.
    pub async fn connect(url: &str) -> Result<Self, sqlx::Error> {
        let options = url
            .parse::<SqliteConnectOptions>()?
            .create_if_missing(true)
            .synchronous(SqliteSynchronous::Full);
        // The switch to WAL does not use the busy timeout, and another process may be making it.
        let patience = Patience::new();
        let anchor = loop {
            match options.clone().journal_mode(SqliteJournalMode::Wal).connect().await {
                Ok(connection) => break connection,
                Err(error) => patience.outwait(error).await?,
            }
        };
        // SQLite's own wait backs off to ten tries a second, at which a busy process starves
        // another. So the writer gives up at once, and its session tries again more often.
        let writer = options.clone().busy_timeout(Duration::from_millis(1));
        let write_pool = SqlitePoolOptions::new()
            .max_connections(1)
            .test_before_acquire(false)
            .connect_lazy_with(writer);
        Ok(Self {
            write_pool,
            anchor: Some(Arc::new(anchor.into())),
            ..Self::new(SqlitePool::connect_lazy_with(options))
        })
    }
}

macro_rules! repeatable_migration {
    () => {
        concat!(
            include_str!("../../migrations/sqlite/0001_commands.sql"),
            include_str!("../../migrations/sqlite/0002_events.sql")
        )
    };
}

// Some errors roll the whole transaction back. The savepoint is gone in that case, so releasing it
// fails.
macro_rules! flush {
    ($events:expr) => {
        concat!(
            "RELEASE netscript_command; ",
            insert_audit!(),
            " SELECT value ->> 'id', value ->> 'executionId', value ->> 'commandName',
                value ->> 'commandVersion', value ->> 'action', value ->> 'subjectType',
                value ->> 'subjectId', value ->> 'actorKind', value ->> 'actorSubject',
                value ->> 'actorScheme', value ->> 'correlationId', value ->> 'dataJson',
                value ->> 'occurredAt'
              FROM json_each($1); ",
            insert_outbox!(),
            " SELECT value ->> 'id', value ->> 'executionId', value ->> 'commandName',
                value ->> 'commandVersion', value ->> 'destination', value ->> 'topic',
                value ->> 'payloadJson', value ->> 'dedupeKey', value ->> 'correlationId',
                value ->> 'traceparent', value ->> 'tracestate', value ->> 'availableAt', $6
              FROM json_each($2); ",
            $events,
            complete_receipt!()
        )
    };
}

macro_rules! items {
    (keys of $object:literal) => {
        concat!("(SELECT key AS value FROM json_each(", $object, "))")
    };
    ($array:literal) => {
        concat!("json_each(", $array, ")")
    };
}

macro_rules! one_of {
    ($($query:expr),+) => {
        concat!(" IN (", $($query),+, ")")
    };
}

impl Statements for Sqlite {
    const CAPABILITIES: Capabilities =
        Capabilities::new(Provider::Sqlite).with_claim_wait_ms(1, 60_000, 1);
    const SINGLE_WRITER: bool = true;
    const MIGRATION: &'static str = concat!(
        repeatable_migration!(),
        include_str!("../../migrations/sqlite/0003_outbox_service.sql")
    );
    const BEGIN_MIGRATION: &'static str = "BEGIN IMMEDIATE";
    const BEGIN_UPKEEP: &'static str = "BEGIN IMMEDIATE";

    const CLAIM_RECEIPT: &'static str = concat!(
        insert_receipt!(),
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
          ON CONFLICT (scope, command_name, key_hash) DO NOTHING RETURNING 1"
    );

    const FLUSH: &'static str = flush!("");

    const FLUSH_WITH_EVENTS: &'static str = flush!(concat!(
        insert_event!(),
        " SELECT value ->> 'id', value ->> 'executionId', value ->> 'commandName',
            value ->> 'commandVersion', value ->> 'correlationId', value ->> 'topic',
            value ->> 'orderKey', value ->> 'payloadJson', value ->> 'traceparent',
            value ->> 'tracestate', value ->> 'occurredAt', $6
          FROM json_each($7) ORDER BY key; "
    ));

    const EVENTS: EventStatements = event_statements!(items, one_of, "", "", None);

    const LEASE: &'static str = concat!(
        "UPDATE netscript_command_outbox
         SET claim_token = $1, claim_until = $2, attempt_count = attempt_count + 1
         WHERE id IN (",
        due_rows!("id", "service IN (SELECT value FROM json_each($6))"),
        ") RETURNING ",
        leased_columns!()
    );

    const SETTLE: &'static str = "
        UPDATE netscript_command_outbox
        SET claim_token = NULL, claim_until = NULL,
            published_at = CASE WHEN value ->> 'published' THEN $2 END,
            terminal_at = value ->> 'terminal',
            available_at = coalesce(value ->> 'retry', available_at),
            last_failure = coalesce(value ->> 'failure', last_failure),
            acceptance_identity = value ->> 'identity',
            accepted_at = value ->> 'accepted',
            attempt_count = attempt_count - coalesce(value ->> 'refund', 0)
        FROM (SELECT key, value FROM json_each($3))
        WHERE id = key AND claim_token = $1 AND (claim_until > $2 OR value ->> 'refund')
          AND coalesce(published_at, terminal_at) IS NULL
        RETURNING id";

    async fn pending_migration(connection: &mut SqliteConnection) -> sqlx::Result<&'static str> {
        let column =
            "SELECT 1 FROM pragma_table_info('netscript_command_outbox') WHERE name = 'service'";
        let column = sqlx::query(column).fetch_optional(connection).await?;
        Ok(if column.is_some() { repeatable_migration!() } else { Self::MIGRATION })
    }

    fn begin_command(_: Option<Isolation>, _: bool) -> &'static str {
        "BEGIN IMMEDIATE; SAVEPOINT netscript_command"
    }

    fn prune(target: PruneTarget) -> Option<&'static str> {
        prune_statement!(target, "")
    }

    async fn supervise(
        connection: &mut SqliteConnection,
        progress: &Arc<Progress>,
    ) -> Result<(), sqlx::Error> {
        let mut handle = connection.lock_handle().await?;
        let (running, committing) = (progress.clone(), progress.clone());
        // Closing a connection waits for its statement, so that has to be interrupted.
        handle.set_progress_handler(10_000, move || !running.abandoned.load(Ordering::Relaxed));
        // After an error that rolled everything back, a handler's next write would commit alone.
        handle.set_commit_hook(move || committing.ending.load(Ordering::Relaxed));
        Ok(())
    }
}

pub(super) fn cause(extended_code: &str, message: &str) -> Cause {
    const BUSY: u32 = 5;
    const LOCKED: u32 = 6;
    match extended_code.parse::<u32>().map(|code| code & 0xff) {
        Ok(BUSY | LOCKED) => Cause::Busy,
        _ if message.starts_with("no such savepoint") => Cause::Aborted,
        _ => Cause::Other,
    }
}

impl Type<Sqlite> for Timestamp {
    fn type_info() -> SqliteTypeInfo {
        <str as Type<Sqlite>>::type_info()
    }
}

impl Encode<'_, Sqlite> for Timestamp {
    fn encode_by_ref(&self, buffer: &mut SqliteArgumentsBuffer) -> Result<IsNull, BoxError> {
        Encode::<Sqlite>::encode(self.to_string(), buffer)
    }
}

impl Decode<'_, Sqlite> for Timestamp {
    fn decode(value: SqliteValueRef<'_>) -> Result<Self, BoxError> {
        let time: jiff::Timestamp = <&str as Decode<Sqlite>>::decode(value)?.parse()?;
        Ok(Self::from_unix_millis(time.as_millisecond()).ok_or("the time is out of range")?)
    }
}

#[cfg(test)]
mod tests {
    use sqlx::{AssertSqlSafe, Row};

    use super::*;

    #[tokio::test]
    async fn the_relay_reads_no_settled_row() {
        let store = SqliteStore::connect("sqlite::memory:").await.unwrap();
        store.migrate().await.unwrap();
        let EventStatements { lease, finish, promote, redrive, discard, .. } = Sqlite::EVENTS;
        for (statement, index) in [
            (Sqlite::LEASE, "command_outbox_destination (destination=? AND service=? AND"),
            (Sqlite::SETTLE, "(id=?)"),
            (lease, "command_delivery_due"),
            (finish, "(id=? AND"),
            (promote, "(id=? AND"),
            (promote, "command_delivery_key"),
            (redrive[0], "(id=?)"),
            (discard[1], "(id=? AND"),
        ] {
            let explain = sqlx::query(AssertSqlSafe(format!("EXPLAIN QUERY PLAN {statement}")));
            let rows = explain.fetch_all(store.pool()).await.unwrap();
            let plan = rows.iter().map(|row| row.get("detail")).collect::<Vec<String>>().join("\n");
            assert!(plan.contains(index), "{plan}");
            assert!(!plan.contains("SCAN netscript"), "{plan}");
            // That one merges the first rows of each owner.
            assert!(statement == Sqlite::LEASE || !plan.contains("B-TREE"), "{plan}");
        }
    }
}
