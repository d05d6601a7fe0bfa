//! What a user writes: a command, its handler, and the envelope that it is sent in.

mod definition;
mod envelope;
mod execution;
mod identity;
mod records;
mod spelling;
mod trace;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::definition::{Audit, Definition, Isolation, Outbox};
pub use self::envelope::{Actor, Envelope};
pub use self::execution::Execution;
pub(crate) use self::execution::Rows;
pub(crate) use self::identity::Identity;
pub use self::records::{AuditRecord, Message, RecordLimits};
pub(crate) use self::spelling::is_same_request;
pub use self::trace::TraceContext;
use crate::CommandError;
use crate::store::Store;

/// A write that takes effect once per idempotency key: its policy and its types.
///
/// The work itself is a [`Handle`], implemented for each store that the command runs on.
pub trait Command: Send + Sync {
    /// The durable name, the version and the policies.
    const DEFINITION: Definition;

    /// What the caller asks for. All of it must be valid jcs-v1.
    type Input: Serialize + Send + Sync;

    /// The answer, which the receipt keeps for replays.
    type Output: Serialize + DeserializeOwned + Send;

    /// The handler's own error; [`Infallible`](std::convert::Infallible) if it has none.
    type Error: Send;

    /// The namespace of the key: 1 to 256 bytes, and a pure function. By default, the actor's
    /// subject.
    ///
    /// One key in two scopes executes twice, and each scope replays its own answer.
    fn scope(&self, _input: &Self::Input, actor: &Actor) -> String {
        actor.subject().to_owned()
    }

    /// The part of the input that makes two requests the same request. By default, all of it.
    ///
    /// It must be a pure function, and hold every field that can change the effect.
    fn fingerprint(&self, input: &Self::Input) -> impl Serialize {
        input
    }
}

/// The work of a [`Command`] on the store `S`.
pub trait Handle<S: Store>: Command {
    /// Writes through `tx`, and records what happened on `execution`.
    ///
    /// The writes, the records and the receipt commit together when this returns `Ok`, and are
    /// all undone otherwise. Do no network work here, and leave the commit to the executor.
    fn handle(
        &self,
        tx: &mut S::Connection,
        execution: &mut Execution,
        input: Self::Input,
    ) -> impl Future<Output = Result<Self::Output, CommandError<Self::Error>>> + Send;
}
