//! Running a command for a procedure's caller.

use std::fmt;

use futures_util::future::BoxFuture;
use http::header::RETRY_AFTER;
use http::{Method, StatusCode};
use netscript_core::contract::IDEMPOTENT_REPLAYED;

use super::envelope::{actor_of, envelope_of};
use super::error::RETRY_AFTER_SECONDS;
use super::{Actor, Command, Envelope, ExecuteError, Executor, Handle, Store};
use crate::{Context, Error};

/// Adds [`execute`](Self::execute) to [`Context`].
pub trait ExecuteCommand: sealed::Sealed {
    /// Runs `command` once for the request's key, or replays its first answer and sets
    /// `Idempotent-Replayed: true`. The key is the `Idempotency-Key` header, or the field of the
    /// input that the procedure names.
    ///
    /// The actor is the principal, so an anonymous call is a 401. The correlation id is the
    /// request id, and valid trace headers go with the command's messages. A request has one key,
    /// so run one command for it.
    ///
    #[cfg_attr(feature = "testing", doc = "```")]
    #[cfg_attr(not(feature = "testing"), doc = "```ignore")]
    /// use netscript_service::commands::testing::{MemoryConnection, MemoryStore};
    /// use netscript_service::commands::*;
    /// use netscript_service::prelude::*;
    ///
    /// #[derive(Debug, ProcedureError)]
    /// enum RenameError {
    ///     #[procedure_error(status = 409)]
    ///     NameTaken,
    /// }
    ///
    /// #[command("shop.rename")]
    /// async fn rename(tx: &mut MemoryConnection, name: String) -> Result<(), Error<RenameError>> {
    ///     if tx.get("name").is_some_and(|current| current == name) {
    ///         return Err(RenameError::NameTaken.into());
    ///     }
    ///     tx.set("name", &name);
    ///     Ok(())
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Error<RenameError>> {
    /// let executor = Executor::new(MemoryStore::new());
    /// let cx = Context::test()
    ///     .with_principal(Principal::new("user:1"))
    ///     .with_header("idempotency-key", "7c3a91e0-5bd2-4f68-a1c9");
    ///
    /// cx.execute(&executor, &RenameCommand, "Corner shop".into()).await?;
    /// cx.execute(&executor, &RenameCommand, "Corner shop".into()).await?;
    /// assert_eq!(cx.response_headers()["idempotent-replayed"], "true");
    /// # Ok(()) }
    /// ```
    fn execute<'a, S: Store, C: Handle<S>>(
        &'a self,
        executor: &'a Executor<S>,
        command: &'a C,
        input: C::Input,
    ) -> CommandCall<'a, Self::Cx, S, C>;
}

mod sealed {
    pub trait Sealed {
        type Cx;
    }
}

impl<Cx> sealed::Sealed for Context<Cx> {
    type Cx = Cx;
}

impl<Cx> ExecuteCommand for Context<Cx> {
    fn execute<'a, S: Store, C: Handle<S>>(
        &'a self,
        executor: &'a Executor<S>,
        command: &'a C,
        input: C::Input,
    ) -> CommandCall<'a, Cx, S, C> {
        CommandCall { cx: self, executor, command, input, actor: None, expected_version: None }
    }
}

/// A command that runs when it is awaited. See [`ExecuteCommand::execute`].
#[must_use = "a command runs only when it is awaited"]
pub struct CommandCall<'a, Cx, S, C: Command> {
    cx: &'a Context<Cx>,
    executor: &'a Executor<S>,
    command: &'a C,
    input: C::Input,
    actor: Option<Actor>,
    expected_version: Option<String>,
}

impl<Cx, S, C: Command> CommandCall<'_, Cx, S, C> {
    /// Passes on the version that the caller expects, if it sent one, for the handler to compare.
    pub fn with_expected_version(self, version: Option<impl ToString>) -> Self {
        Self { expected_version: version.map(|version| version.to_string()), ..self }
    }

    /// Runs as `actor` instead of the principal, as a procedure that is open to all must.
    ///
    /// Callers who share an actor can read one answer if they send the same key and input.
    pub fn with_actor(self, actor: Actor) -> Self {
        Self { actor: Some(actor), ..self }
    }

    fn take_envelope(&mut self) -> Result<Envelope, Error> {
        if [Method::GET, Method::HEAD].contains(self.cx.procedure().method()) {
            return Err(Error::internal("a GET or HEAD procedure must not run a command"));
        }
        let actor = self.actor.take().map_or_else(|| actor_of(self.cx), Ok)?;
        let envelope = envelope_of(self.cx, actor);
        Ok(match self.expected_version.take() {
            Some(version) => envelope.with_expected_version(version),
            None => envelope,
        })
    }
}

impl<'a, Cx: Sync, S: Store, C: Handle<S>> IntoFuture for CommandCall<'a, Cx, S, C> {
    type Output = Result<C::Output, ExecuteError<C::Error>>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            self.cx.confirm_idempotent();
            let envelope = self.take_envelope().map_err(ExecuteError::Failed)?;
            let executed = self.executor.execute(self.command, envelope, self.input).await;
            let executed = executed.map_err(|error| ExecuteError::of(error, self.cx));
            if let Err(ExecuteError::Failed(error)) = &executed
                && error.status() == StatusCode::SERVICE_UNAVAILABLE
            {
                let wait = self.cx.set_header(RETRY_AFTER, RETRY_AFTER_SECONDS);
                wait.map_err(ExecuteError::Failed)?;
            }
            let executed = executed?;
            if executed.is_replayed() {
                self.cx.set_header(IDEMPOTENT_REPLAYED, "true").map_err(ExecuteError::Failed)?;
            }
            Ok(executed.into_value())
        })
    }
}

impl<Cx, S, C: Command> fmt::Debug for CommandCall<'_, Cx, S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CommandCall").field(&C::DEFINITION.name()).finish()
    }
}
