//! Commands that take effect once, and an outbox that delivers their events.
//!
//! A [`Command`] runs one handler in one database transaction, which also holds a receipt, audit
//! rows and outbox rows. A procedure that is declared `idempotent` runs one with
//! [`cx.execute`](ExecuteCommand::execute), and
//! [`with_relay`](crate::ServiceBuilder::with_relay) delivers the outbox while the service runs.

mod envelope;
mod error;
mod execute;

pub use error::ExecuteError;
pub use execute::{CommandCall, ExecuteCommand};
#[cfg(feature = "postgres")]
pub use netscript_commands::PostgresStore;
#[cfg(feature = "sqlite")]
pub use netscript_commands::SqliteStore;
#[cfg(feature = "testing")]
pub use netscript_commands::testing;
pub use netscript_commands::{
    Actor, Audit, AuditRecord, Backlog, CanonicalJson, Capability, CodecError, CodecPhase, Command,
    CommandError, Consume, Consumer, Definition, Envelope, EnvelopeReason, Executed, Execution,
    Executor, Failure, FailureKind, Handle, Idempotency, Isolation, JsonLimits, Maintenance,
    Message, Outbox, Prune, PruneTarget, Pruned, RecordLimits, SetupError, Signal, Store,
    StorePhase, Timestamp, TraceContext, relay, store,
};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use netscript_commands::{Dialect, Entry, EntryState, Feed, Selection, SqlStore, sqlx};

// The prelude's own items, so that a glob import of both leaves the names unambiguous.
pub use crate::{BoxError, Topic};
