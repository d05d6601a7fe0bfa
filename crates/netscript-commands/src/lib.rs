//! Commands that take effect once, and an outbox that delivers their events.
//!
//! A command runs one handler in one database transaction, which also holds a receipt, audit rows
//! and outbox rows. A retry with the same idempotency key gets the first answer, and the
//! [`relay`] delivers the outbox rows at least once.
//!
//! ```
//! use std::convert::Infallible;
//!
//! use netscript_commands::testing::{MemoryConnection, MemoryStore};
//! use netscript_commands::*;
//!
//! struct Rename;
//!
//! impl Command for Rename {
//!     const DEFINITION: Definition = Definition::new("shop.rename", 1, Audit::Optional, Outbox::Required);
//!     type Input = String;
//!     type Output = ();
//!     type Error = Infallible;
//! }
//!
//! impl Handle<MemoryStore> for Rename {
//!     async fn handle(&self, tx: &mut MemoryConnection, execution: &mut Execution, name: String) -> Result<(), CommandError> {
//!         tx.set("name", &name);
//!         execution.publish(Message::new("webhook", "shop.renamed", &name))?;
//!         Ok(())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), BoxError> {
//! let executor = Executor::new(MemoryStore::new());
//! let envelope = Envelope::new(Actor::principal("user:1"), "request-1").with_key("a key of 16 bytes or more");
//!
//! let first = executor.execute(&Rename, envelope.clone(), "Corner shop".into()).await?;
//! let retry = executor.execute(&Rename, envelope, "Corner shop".into()).await?;
//! assert!(!first.is_replayed() && retry.is_replayed());
//! assert_eq!(executor.store().snapshot().outbox().len(), 1);
//! # Ok(())
//! # }
//! ```
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `sqlite` | `SqliteStore`, with SQLite compiled in |
//! | `postgres` | `PostgresStore` |
//! | `postgres-tls` | TLS for its connections |
//! | `webhook` | `relay::WebhookSink` and `relay::WebhookReceiver` |
//! | `nats` | `relay::NatsSink` and `relay::NatsSource` |
//! | `otel` | The relay's spans continue the trace of the command that wrote the row |
//! | `testing` | The test kit and its fault hooks. Turn it on in `[dev-dependencies]` |

mod command;
mod config;
mod consumer;
mod executor;
mod failure;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod feed;
mod json;
mod limit;
mod maintenance;
pub mod relay;
mod signal;
mod sources;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
pub mod store;
mod telemetry;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
mod time;

pub use netscript_core::Topic;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use sqlx;

pub use self::command::{
    Actor, Audit, AuditRecord, Command, Definition, Envelope, Execution, Handle, Isolation,
    Message, Outbox, RecordLimits, TraceContext,
};
pub use self::config::{BoxError, SetupError};
pub use self::consumer::{Consume, Consumer};
pub use self::executor::{Executed, Executor, Idempotency};
pub use self::failure::{
    Capability, CodecPhase, CommandError, EnvelopeReason, Failure, FailureKind, StorePhase,
};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use self::feed::Feed;
pub use self::json::{CanonicalJson, CodecError, JsonLimits};
pub use self::maintenance::{Backlog, Maintenance, Prune, PruneTarget, Pruned};
pub use self::signal::Signal;
#[cfg(feature = "postgres")]
pub use self::sql::PostgresStore;
#[cfg(feature = "sqlite")]
pub use self::sql::SqliteStore;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use self::sql::{Dialect, Entry, EntryState, Selection, SqlStore};
pub use self::store::Store;
pub use self::time::Timestamp;
