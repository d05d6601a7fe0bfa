//! Commands that take effect once, and an outbox that delivers their events.
//!
//! A [`#[command]`](command) runs one handler in one database transaction, which also holds a receipt, audit
//! rows and outbox rows. A procedure that is declared `idempotent` runs one with
//! [`cx.execute`](ExecuteCommand::execute), and
//! [`with_relay`](crate::ServiceBuilder::with_relay) delivers the outbox while the service runs.

mod envelope;
mod error;
mod execute;
mod result;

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
/// Turns an async function into a command.
///
/// ```
/// use netscript_service::commands::*;
/// use netscript_service::prelude::*;
/// # type Connection = Vec<String>;
///
/// #[command("shop.rename")]
/// async fn rename(tx: &mut Connection, execution: &mut Execution, name: String) -> Result<(), Error> {
///     execution.audit(AuditRecord::new("rename", "shop", &name))?;
///     tx.push(name);
///     Ok(())
/// }
///
/// assert_eq!(RenameCommand::DEFINITION.name(), "shop.rename");
/// ```
///
/// This writes the type `RenameCommand`, which implements [`Command`], and [`Handle`] for the
/// store with that connection. `execution` may be left out. `?` converts what it does in a
/// procedure. The name is kept in receipts, and a bad one stops the build:
///
/// ```compile_fail,E0080
/// # use netscript_service::{commands::*, prelude::*};
/// #[command("Rename shop")]
/// async fn rename(tx: &mut Vec<String>, name: String) -> Result<(), Error> { Ok(()) }
/// ```
///
/// | Option, after the name | Default |
/// | --- | --- |
/// | `version = 2` | 1 |
/// | `scope = \|input, actor\| input.tenant.clone()` | The actor's subject |
/// | `audit`, `outbox` `= required`, `optional` or `forbidden` | `optional` |
/// | `isolation = serializable`, or another [level](Isolation) | The store's |
pub use netscript_macros::command;
pub use result::CommandResult;

// The prelude's own items, so that a glob import of both leaves the names unambiguous.
pub use crate::{BoxError, Topic};
