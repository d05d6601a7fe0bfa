//! A command's transaction: begin, claim, one statement for all records and the response, commit.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::driver::Param;
use super::errors::{Cause, failure};
use super::queue::Turn;
use super::session::Session;
use super::wakeups::{Wakeups, Work};
use super::{Dialect, SqlStore};
use crate::store::{
    AuditRow, Capabilities, Claim, Completion, EventRow, OutboxRow, ReceiptClaim, Store,
    StoredReceipt, Transaction, TransactionOptions,
};
use crate::{Failure, FailureKind, StorePhase};

const SELECT_WINNER: &str = "
    SELECT id, request_hash, CAST(command_version AS bigint), correlation_id, response_json, completed_at
    FROM netscript_command_receipt WHERE scope = $1 AND command_name = $2 AND key_hash = $3";

impl<DB: Dialect> Store for SqlStore<DB> {
    type Connection = DB::Connection;
    type Transaction = SqlTransaction<DB>;

    fn capabilities(&self) -> Capabilities {
        DB::CAPABILITIES
    }

    fn owner(&self, caller: Option<&str>) -> Option<String> {
        Some(self.owner.of(caller))
    }

    async fn begin(&self, options: TransactionOptions) -> Result<SqlTransaction<DB>, Failure> {
        let _turn = self.commands.turn(options).await?;
        let begin = DB::begin_command(options.isolation(), self.notices_hangups);
        let session = Session::begin(self, begin).await;
        Ok(SqlTransaction {
            session: session.map_err(|error| failure(StorePhase::Begin, error))?,
            claim_wait_ms: options.claim_wait().as_millis().try_into().unwrap_or(u32::MAX),
            key: Key::None,
            audit: Vec::new(),
            outbox: Vec::new(),
            events: Vec::new(),
            owner: String::new(),
            written: Vec::new(),
            wakeups: self.wakeups.clone(),
            _turn,
        })
    }
}

/// The transaction of a command on a [`SqlStore`].
pub struct SqlTransaction<DB: Dialect> {
    session: Session<DB>,
    claim_wait_ms: u32,
    key: Key,
    audit: Vec<AuditRow>,
    outbox: Vec<OutboxRow>,
    events: Vec<EventRow>,
    owner: String,
    written: Vec<Work>,
    wakeups: Arc<Wakeups>,
    _turn: Turn,
}

#[derive(Debug, PartialEq, Eq)]
enum Key {
    None,
    Claimed,
    /// It has a complete receipt, from this transaction or an earlier one.
    Answered,
}

impl<DB: Dialect> SqlTransaction<DB> {
    /// A statement of its own, since the insert's snapshot predates the winner's commit.
    async fn read_winner(&mut self, claim: &ReceiptClaim) -> Result<Claim, Failure> {
        let params = [&claim.scope, &claim.command_name, &claim.key_hash].map(Param::from);
        let rows = self
            .session
            .fetch(SELECT_WINNER, &params)
            .await
            .map_err(|error| failure(StorePhase::Claim, error))?;
        let row = rows.first().ok_or_else(|| {
            Failure::store(StorePhase::Claim, true).caused_by("the receipt was pruned meanwhile")
        })?;
        let receipt = StoredReceipt {
            id: DB::text(row, 0).unwrap_or_default(),
            request_hash: DB::text(row, 1).unwrap_or_default(),
            command_version: DB::integer(row, 2).unwrap_or_default(),
            correlation_id: DB::text(row, 3).unwrap_or_default(),
            response_json: DB::text(row, 4),
            completed_at: DB::time(row, 5),
        };
        if receipt.response_json.is_none() || receipt.completed_at.is_none() {
            return Err(FailureKind::ReceiptCorrupt.into());
        }
        self.key = Key::Answered;
        Ok(if receipt.answers(claim) { Claim::Replay(receipt) } else { Claim::Differs(receipt) })
    }

    /// Runs even with nothing to write: it is what finds an aborted transaction, whose `COMMIT`
    /// PostgreSQL would answer with a silent rollback.
    async fn flush(&mut self, completion: Option<&Completion>) -> Result<(), Failure> {
        if !self.session.is_outermost() {
            return Err(Failure::store(StorePhase::Commit, false)
                .caused_by("the handler left the transaction unbalanced"));
        }
        self.written
            .extend(self.outbox.iter().map(|row| Work::Destination(row.destination.clone())));
        self.written.extend(self.events.iter().map(|row| Work::Topic(row.topic.clone())));
        let has_events = !self.events.is_empty();
        let events = drain_as_json(&mut self.events)?;
        let (audit, outbox) = (drain_as_json(&mut self.audit)?, drain_as_json(&mut self.outbox)?);
        let params = [
            (&audit).into(),
            (&outbox).into(),
            Param::Text(completion.map(|completion| &*completion.receipt_id)),
            Param::Text(completion.map(|completion| &*completion.response_json)),
            Param::Time(completion.map(|completion| completion.completed_at)),
            (&self.owner).into(),
            (&events).into(),
        ];
        let flushed = match has_events {
            true => self.session.fetch(DB::FLUSH_WITH_EVENTS, &params).await,
            false => self.session.fetch(DB::FLUSH, &params[..6]).await,
        };
        match flushed {
            Ok(completed) if completed.len() == usize::from(completion.is_some()) => Ok(()),
            Ok(_) => Err(FailureKind::ReceiptCorrupt.into()),
            Err(error) if Cause::of(&error) == Cause::Aborted => {
                Err(failure(StorePhase::Commit, error))
            }
            Err(error) => Err(failure(StorePhase::Flush, error)),
        }
    }
}

impl<DB: Dialect> Transaction for SqlTransaction<DB> {
    type Connection = DB::Connection;

    fn connection(&mut self) -> &mut DB::Connection {
        self.session.connection()
    }

    async fn claim_receipt(&mut self, claim: &ReceiptClaim) -> Result<Claim, Failure> {
        let params = [
            (&claim.id).into(),
            (&claim.scope).into(),
            (&claim.command_name).into(),
            Param::Integer(claim.command_version),
            (&claim.key_hash).into(),
            (&claim.request_hash).into(),
            (&claim.actor_kind).into(),
            (&claim.actor_subject).into(),
            (&claim.correlation_id).into(),
            claim.created_at.into(),
            Param::Integer(self.claim_wait_ms.into()),
        ];
        match self.session.fetch(DB::CLAIM_RECEIPT, &params).await.map(|inserted| inserted.len()) {
            Ok(0) => self.read_winner(claim).await,
            Ok(_) => {
                self.key = Key::Claimed;
                Ok(Claim::Execute { receipt_id: claim.id.clone() })
            }
            Err(error) if Cause::of(&error) == Cause::LockTimeout => {
                Ok(Claim::Busy { retry_after_ms: Some(self.claim_wait_ms) })
            }
            Err(error) => Err(failure(StorePhase::Claim, error)),
        }
    }

    async fn append_audit(&mut self, rows: Vec<AuditRow>) -> Result<(), Failure> {
        self.audit.extend(rows);
        Ok(())
    }

    async fn append_outbox(&mut self, rows: Vec<OutboxRow>) -> Result<(), Failure> {
        self.outbox.extend(rows);
        Ok(())
    }

    fn set_owner(&mut self, service: String) {
        self.owner = service;
    }

    async fn append_events(&mut self, rows: Vec<EventRow>) -> Result<(), Failure> {
        self.events.extend(rows);
        Ok(())
    }

    async fn complete_receipt(&mut self, completion: Completion) -> Result<(), Failure> {
        self.flush(Some(&completion)).await?;
        self.key = Key::Answered;
        Ok(())
    }

    async fn commit(mut self) -> Result<(), Failure> {
        let flushed = match self.key {
            Key::Claimed => Err(FailureKind::ReceiptCorrupt.into()),
            Key::Answered
                if self.audit.is_empty() && self.outbox.is_empty() && self.events.is_empty() =>
            {
                Ok(())
            }
            _ => self.flush(None).await,
        };
        if flushed.is_err() {
            self.session.rollback().await;
            return flushed;
        }
        self.session.commit().await.map_err(|error| match Cause::of(&error) {
            // It may have committed, and without a key a retry would repeat the effect.
            Cause::Disconnected if self.key == Key::None => {
                Failure::store(StorePhase::Commit, false).caused_by(error)
            }
            _ => failure(StorePhase::Commit, error),
        })?;
        self.wakeups.announce(&self.written);
        Ok(())
    }

    async fn rollback(self) {
        self.session.rollback().await;
    }
}

impl<DB: Dialect> fmt::Debug for SqlTransaction<DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlTransaction").field("key", &self.key).finish_non_exhaustive()
    }
}

/// One parameter for any number of rows, so that one prepared statement serves every command.
fn drain_as_json(rows: &mut Vec<impl Serialize>) -> Result<String, Failure> {
    serde_json::to_string(&std::mem::take(rows))
        .map_err(|error| Failure::store(StorePhase::Flush, false).caused_by(error))
}
