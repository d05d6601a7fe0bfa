use std::sync::Arc;

use super::driver::Driver;
use super::events::EventStatements;
use super::session::Progress;
use crate::store::Capabilities;
use crate::{Isolation, PruneTarget};

/// A database that [`SqlStore`](super::SqlStore) runs on: `sqlx::Sqlite` or `sqlx::Postgres`.
pub trait Dialect: Statements {}

impl<DB: Statements> Dialect for DB {}

/// The lock on an application's own migrations. Neither query waits: each gives a row if it took it.
#[derive(Debug)]
pub struct MigrationTurn {
    pub(super) for_transaction: &'static str,
    pub(super) for_session: &'static str,
    pub(super) release: &'static str,
}

/// What differs between the databases. It cannot be named outside, which seals [`Dialect`].
pub trait Statements: Driver {
    const CAPABILITIES: Capabilities;
    const SINGLE_WRITER: bool;
    const MIGRATION: &'static str;
    const BEGIN_MIGRATION: &'static str;
    /// `None` where a transaction is the only lock.
    const MIGRATION_TURN: Option<MigrationTurn> = None;
    /// Opens the short transactions of the relay and of maintenance.
    const BEGIN_UPKEEP: &'static str;

    /// Takes the ten claim columns and the claim wait. Returns a row if the key was free.
    const CLAIM_RECEIPT: &'static str;
    /// Takes the audit and the outbox rows as JSON arrays, then the receipt's id, response and
    /// time, or nulls, then the owner. Returns a row if it completed a receipt. Must fail, and write
    /// nothing, if the transaction has been aborted.
    const FLUSH: &'static str;
    /// The same, and then takes the events as a JSON array. Those of one key must get their
    /// positions in the order of their commits.
    const FLUSH_WITH_EVENTS: &'static str;
    /// Takes the token, the expiry, the time, the limit, the destination and a JSON array of
    /// owners. Returns the leased rows.
    const LEASE: &'static str;
    /// Takes the token, the time, and a JSON object of changes by id. Returns the ids it changed.
    const SETTLE: &'static str;

    const EVENTS: EventStatements;

    /// The part of `MIGRATION` that can be applied to the tables as they are.
    fn pending_migration(
        connection: &mut Self::Connection,
    ) -> impl Future<Output = Result<&'static str, sqlx::Error>> + Send;

    fn begin_command(isolation: Option<Isolation>, notices_hangups: bool) -> &'static str;

    /// Takes the cursor, the page's last id and the cutoff. Returns a row for each one deleted.
    /// Events have none: they are paged by position.
    fn prune(target: PruneTarget) -> Option<&'static str>;

    /// Holds a connection to the `progress` of its session, where the database would not.
    fn supervise(
        _connection: &mut Self::Connection,
        _progress: &Arc<Progress>,
    ) -> impl Future<Output = Result<(), sqlx::Error>> + Send {
        async { Ok(()) }
    }
}

/// The columns that `LEASE` returns, in the order in which they are read.
macro_rules! leased_columns {
    () => {
        "id, execution_id, command_name, CAST(command_version AS bigint), correlation_id,
         destination, topic, payload_json, dedupe_key, traceparent, tracestate, available_at,
         CAST(attempt_count AS bigint), claim_token, claim_until"
    };
}

/// The rows that `LEASE` takes, where `$owned` is a condition on `service`.
macro_rules! due_rows {
    ($columns:literal, $owned:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM netscript_command_outbox
             WHERE coalesce(published_at, terminal_at) IS NULL AND destination = $5 AND ",
            $owned,
            "
               AND available_at <= $3 AND (claim_until IS NULL OR claim_until <= $3)
             ORDER BY available_at, id LIMIT $4"
        )
    };
}

macro_rules! insert_receipt {
    () => {
        "INSERT INTO netscript_command_receipt (id, scope, command_name, command_version, key_hash,
           request_hash, actor_kind, actor_subject, correlation_id, created_at)"
    };
}

macro_rules! insert_audit {
    () => {
        "INSERT INTO netscript_command_audit (id, execution_id, command_name, command_version,
           action, subject_type, subject_id, actor_kind, actor_subject, actor_scheme,
           correlation_id, data_json, occurred_at)"
    };
}

macro_rules! insert_outbox {
    () => {
        "INSERT INTO netscript_command_outbox (id, execution_id, command_name, command_version,
           destination, topic, payload_json, dedupe_key, correlation_id, traceparent, tracestate,
           available_at, service)"
    };
}

macro_rules! insert_event {
    () => {
        "INSERT INTO netscript_command_event (id, execution_id, command_name, command_version,
           correlation_id, topic, order_key, payload_json, traceparent, tracestate, occurred_at,
           service)"
    };
}

macro_rules! complete_receipt {
    () => {
        "UPDATE netscript_command_receipt SET response_json = $4, completed_at = $5
         WHERE id = $3 AND response_json IS NULL AND completed_at IS NULL RETURNING 1"
    };
}

/// The statement that prunes a page of `$target`, with `$locking` after its inner select.
macro_rules! prune_statement {
    ($target:expr, $locking:literal) => {
        match $target {
            PruneTarget::Receipts => prune_statement!("receipt", "completed_at < $3", $locking),
            PruneTarget::Events => None,
            PruneTarget::Published => {
                prune_statement!("outbox", "claim_token IS NULL AND published_at < $3", $locking)
            }
            PruneTarget::PublishedAndTerminal => {
                prune_statement!(
                    "outbox",
                    "claim_token IS NULL AND coalesce(published_at, terminal_at) < $3",
                    $locking
                )
            }
        }
    };
    ($table:literal, $is_old:literal, $locking:literal) => {
        Some(concat!(
            "DELETE FROM netscript_command_",
            $table,
            " WHERE id > $1 AND id <= $2 AND id IN (",
            "SELECT id FROM netscript_command_",
            $table,
            " WHERE id > $1 AND id <= $2 AND ",
            $is_old,
            " ",
            $locking,
            ") RETURNING 1"
        ))
    };
}

pub(super) use {
    complete_receipt, due_rows, insert_audit, insert_event, insert_outbox, insert_receipt,
    leased_columns, prune_statement,
};
