//! A handler as a command, whose key is the event's id. The receipt table is its inbox.

use std::marker::PhantomData;

use futures_util::future::BoxFuture;
use netscript_core::Topic;
use serde::{Serialize, Serializer};

use super::{Consume, Unconsumed};
use crate::{
    Actor, Audit, BoxError, Command, CommandError, Definition, Envelope, Execution, Executor,
    Handle, Outbox, Signal, Store,
};

/// A handler, whatever its event is.
pub(super) trait Erased<S: Store>: Send + Sync {
    fn run<'a>(
        &'a self,
        executor: &'a Executor<S>,
        envelope: Envelope,
        inbox: String,
        payload: &'a str,
        signal: &'a Signal,
    ) -> BoxFuture<'a, Result<(), Unconsumed>>;
}

pub(super) struct Once<H, E>(pub(super) H, pub(super) PhantomData<fn(E)>);

impl<S: Store, E: Topic, H: Consume<E, S>> Erased<S> for Once<H, E> {
    fn run<'a>(
        &'a self,
        executor: &'a Executor<S>,
        envelope: Envelope,
        inbox: String,
        payload: &'a str,
        signal: &'a Signal,
    ) -> BoxFuture<'a, Result<(), Unconsumed>> {
        Box::pin(async move {
            let event = decode(payload).map_err(Unconsumed::Unreadable)?;
            let input = Received { inbox, event };
            let executed = executor.execute_with_signal(self, envelope, input, signal).await;
            executed.map(drop).map_err(|error| {
                error.into_handler_error().map_or_else(Unconsumed::Store, Unconsumed::Handler)
            })
        })
    }
}

/// Fails with a sentence that names the field.
pub(crate) fn decode<E: Topic>(payload: &str) -> Result<E, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(payload))
        .map_err(|error| format!("The data does not fit the event `{}`: {error}", E::NAME))
}

pub(super) struct Received<E> {
    inbox: String,
    event: E,
}

/// The id alone says that two events are one, however their payloads are spelled.
impl<E> Serialize for Received<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit()
    }
}

impl<H: Send + Sync, E: Topic> Command for Once<H, E> {
    const DEFINITION: Definition =
        Definition::new("event.consume", 1, Audit::Optional, Outbox::Optional);
    type Input = Received<E>;
    type Output = ();
    type Error = BoxError;

    fn scope(&self, input: &Received<E>, _: &Actor) -> String {
        input.inbox.clone()
    }
}

impl<S: Store, E: Topic, H: Consume<E, S>> Handle<S> for Once<H, E> {
    async fn handle(
        &self,
        tx: &mut S::Connection,
        execution: &mut Execution,
        input: Received<E>,
    ) -> Result<(), CommandError<BoxError>> {
        self.0.consume(tx, execution, input.event).await.map_err(CommandError::Handler)
    }
}
