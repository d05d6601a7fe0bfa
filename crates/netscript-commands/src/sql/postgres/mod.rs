//! PostgreSQL, where the unique index on the key is the lock.

mod connect;
mod failover;
mod key_values;
mod settings;

use sqlx::encode::IsNull;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgTypeInfo, PgValueFormat, PgValueRef};
use sqlx::{Decode, Encode, PgConnection, Postgres, Type};

use super::PostgresStore;
use super::dialect::{
    MigrationTurn, Statements, complete_receipt, due_rows, insert_audit, insert_event,
    insert_outbox, insert_receipt, leased_columns, prune_statement,
};
use super::errors::Cause;
use super::events::{EventStatements, event_statements};
use crate::store::{Capabilities, Provider};
use crate::{BoxError, Isolation, PruneTarget, Timestamp};

/// Ends the statement of a dropped command early, which would otherwise run into its timeout.
macro_rules! notice_hangups {
    () => {
        "; SET LOCAL client_connection_check_interval = 200"
    };
}
use notice_hangups;

/// The server keeps the transaction timeout too, for a client that has died or been cut off.
macro_rules! begin {
    ($level:literal) => {
        concat!(
            "BEGIN ISOLATION LEVEL ", $level,
            "; SET LOCAL statement_timeout = 5100; SET LOCAL idle_in_transaction_session_timeout = 5100"
        )
    };
    ($level:literal, $notices_hangups:expr) => {
        if $notices_hangups { concat!(begin!($level), notice_hangups!()) } else { begin!($level) }
    };
}

macro_rules! migration {
    () => {
        concat!(
            include_str!("../../../migrations/postgres/0001_commands.sql"),
            include_str!("../../../migrations/postgres/0002_events.sql"),
            include_str!("../../../migrations/postgres/0003_outbox_service.sql")
        )
    };
}

macro_rules! flush {
    ($events:expr) => {
        concat!(
            "WITH audit AS (",
            insert_audit!(),
            r#" SELECT * FROM json_to_recordset($1::json) AS r(id text, "executionId" text,
                  "commandName" text, "commandVersion" integer, action text, "subjectType" text,
                  "subjectId" text, "actorKind" text, "actorSubject" text, "actorScheme" text,
                  "correlationId" text, "dataJson" text, "occurredAt" timestamptz)
                ), outbox AS ("#,
            insert_outbox!(),
            r#" SELECT r.*, $6 FROM json_to_recordset($2::json) AS r(id text, "executionId" text,
                  "commandName" text, "commandVersion" integer, destination text, topic text,
                  "payloadJson" text, "dedupeKey" text, "correlationId" text, traceparent text,
                  tracestate text, "availableAt" timestamptz)
                )"#,
            $events,
            " ",
            complete_receipt!()
        )
    };
}

macro_rules! items {
    (keys of $object:literal) => {
        concat!("json_object_keys(", $object, "::json) AS list(value)")
    };
    ($array:literal) => {
        concat!("json_array_elements_text(", $array, "::json) AS list(value)")
    };
}

// `ARRAY` runs its query exactly once; a join could rerun one that locks, and pass its limit.
macro_rules! one_of {
    ($($query:expr),+) => {
        concat!(" = ANY (ARRAY(", $($query),+, "))")
    };
}

impl Statements for Postgres {
    const CAPABILITIES: Capabilities = Capabilities::new(Provider::Postgres)
        .with_isolation_levels(&[
            Isolation::ReadUncommitted,
            Isolation::ReadCommitted,
            Isolation::RepeatableRead,
            Isolation::Serializable,
        ])
        .with_claim_wait_ms(1, 60_000, 1);

    const SINGLE_WRITER: bool = false;

    const MIGRATION: &'static str = migration!();

    // `IF NOT EXISTS` alone fails when two sessions create one table at once.
    const BEGIN_MIGRATION: &'static str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('netscript_command'))";

    const MIGRATION_TURN: Option<MigrationTurn> = Some(MigrationTurn {
        for_transaction: "SELECT 1 WHERE pg_try_advisory_xact_lock(hashtext('netscript_migrations'))",
        for_session: "SELECT 1 WHERE pg_try_advisory_lock(hashtext('netscript_migrations'))",
        release: "SELECT pg_advisory_unlock(hashtext('netscript_migrations'))",
    });

    // A queue's statistics are always stale, and a plan that scans or sorts, cached while the
    // outbox was small, would be kept as it grows.
    const BEGIN_UPKEEP: &'static str = concat!(
        begin!("READ COMMITTED"),
        "; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off",
        "; SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off; SET LOCAL jit = off"
    );

    // The server reads `lock_timeout` when a wait begins, so one statement can set it before its
    // insert and restore it afterwards. If nothing is inserted, no handler runs under it.
    const CLAIM_RECEIPT: &'static str = concat!(
        "WITH earlier AS MATERIALIZED (SELECT current_setting('lock_timeout') AS setting) ",
        insert_receipt!(),
        " SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 FROM earlier
          WHERE set_config('lock_timeout', $11::text, true) || setting IS NOT NULL
          ON CONFLICT (scope, command_name, key_hash) DO NOTHING
          RETURNING set_config('lock_timeout', (SELECT setting FROM earlier), true)"
    );

    const FLUSH: &'static str = flush!("");

    // A key's lock lasts until the commit, so its positions are drawn in the order of the commits.
    // It is the transaction's last lock, and they are taken in one order, so none deadlocks.
    const FLUSH_WITH_EVENTS: &'static str = flush!(concat!(
        ", events AS (",
        insert_event!(),
        r#" SELECT r.*, $6 FROM json_to_recordset($7::json) AS r(id text, "executionId" text,
              "commandName" text, "commandVersion" integer, "correlationId" text, topic text,
              "orderKey" text, "payloadJson" text, traceparent text, tracestate text,
              "occurredAt" timestamptz)
            WHERE (SELECT count(pg_advisory_xact_lock(hash)) >= 0 FROM (
              SELECT DISTINCT hashtextextended("orderKey", hashtext($6)) AS hash
              FROM json_to_recordset($7::json) AS k("orderKey" text)
              WHERE "orderKey" IS NOT NULL ORDER BY hash) AS keys)
            )"#
    ));

    // An insert locks its table before it draws a position, and until it has committed.
    const EVENTS: EventStatements = event_statements!(
        items,
        one_of,
        " FOR UPDATE",
        " FOR UPDATE SKIP LOCKED",
        Some(
            "SELECT virtualtransaction FROM pg_locks
             WHERE relation = 'netscript_command_event'::regclass AND mode = 'RowExclusiveLock'
               AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
             UNION ALL SELECT NULL WHERE pg_is_in_recovery()"
        )
    );

    const LEASE: &'static str = concat!(
        "UPDATE netscript_command_outbox
         SET claim_token = $1, claim_until = $2, attempt_count = attempt_count + 1
         WHERE id",
        one_of!(
            "SELECT id FROM ",
            items!("$6"),
            ", LATERAL (",
            due_rows!("id, available_at", "service = value"),
            " FOR UPDATE SKIP LOCKED) AS due ORDER BY available_at, id LIMIT $4"
        ),
        " RETURNING ",
        leased_columns!()
    );

    // The last condition is spelled unlike those of the partial indexes, which hold the whole backlog.
    const SETTLE: &'static str = "
        WITH batch AS MATERIALIZED (SELECT $3::jsonb AS changes)
        UPDATE netscript_command_outbox
        SET claim_token = NULL, claim_until = NULL,
            (published_at, terminal_at, available_at, last_failure, acceptance_identity, accepted_at, attempt_count) = (
              SELECT CASE WHEN published THEN $2 END, terminal, coalesce(retry, available_at),
                coalesce(failure, last_failure), identity, accepted, attempt_count - coalesce(refund, 0)
              FROM jsonb_to_record(changes -> id) AS change(published boolean, terminal timestamptz,
                retry timestamptz, failure text, identity text, accepted timestamptz, refund integer))
        FROM batch
        WHERE id = ANY (ARRAY(SELECT jsonb_object_keys(changes) FROM batch))
          AND claim_token = $1 AND (claim_until > $2 OR changes -> id ? 'refund')
          AND coalesce(terminal_at, published_at) IS NULL
        RETURNING id";

    // Commands queue behind a lock that is waited for. A vacuum gives way after one second.
    async fn pending_migration(_: &mut PgConnection) -> sqlx::Result<&'static str> {
        Ok(concat!("SET LOCAL lock_timeout = 2000;", migration!()))
    }

    fn begin_command(isolation: Option<Isolation>, notices_hangups: bool) -> &'static str {
        match isolation {
            Some(Isolation::ReadUncommitted) => begin!("READ UNCOMMITTED", notices_hangups),
            Some(Isolation::RepeatableRead) => begin!("REPEATABLE READ", notices_hangups),
            Some(Isolation::Serializable) => begin!("SERIALIZABLE", notices_hangups),
            _ => begin!("READ COMMITTED", notices_hangups),
        }
    }

    fn prune(target: PruneTarget) -> Option<&'static str> {
        prune_statement!(target, "FOR UPDATE SKIP LOCKED")
    }
}

pub(super) fn cause(sqlstate: &str) -> Cause {
    match sqlstate {
        "55P03" => Cause::LockTimeout,
        // Serialization failure, deadlock, statement timeout.
        "40001" | "40P01" | "57014" => Cause::Transient,
        // Idle timeout, too many connections, then shutdown, crash and startup.
        "25P03" | "53300" | "57P01" | "57P02" | "57P03" => Cause::Disconnected,
        // The server is read-only, as a primary is once it has been demoted.
        "25006" => Cause::Disconnected,
        _ if sqlstate.starts_with("08") => Cause::Disconnected,
        "25P02" => Cause::Aborted,
        _ => Cause::Other,
    }
}

/// On the wire, `timestamptz` counts microseconds from the year 2000.
const POSTGRES_EPOCH_MILLIS: i64 = 946_684_800_000;
const TIMESTAMPTZ: Oid = Oid(1184);

impl Type<Postgres> for Timestamp {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(TIMESTAMPTZ)
    }
}

impl Encode<'_, Postgres> for Timestamp {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxError> {
        Encode::<Postgres>::encode((self.unix_millis() - POSTGRES_EPOCH_MILLIS) * 1000, buffer)
    }
}

impl Decode<'_, Postgres> for Timestamp {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxError> {
        let millis = match value.format() {
            PgValueFormat::Binary => {
                <i64 as Decode<Postgres>>::decode(value)?.div_euclid(1000) + POSTGRES_EPOCH_MILLIS
            }
            PgValueFormat::Text => value.as_str()?.parse::<jiff::Timestamp>()?.as_millisecond(),
        };
        Ok(Self::from_unix_millis(millis).ok_or("the time is out of range")?)
    }
}
