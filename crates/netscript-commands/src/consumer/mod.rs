//! Handlers that take effect once for each event, wherever it comes from.
#![cfg_attr(
    not(any(feature = "sqlite", feature = "postgres")),
    allow(dead_code, unused_imports, reason = "a subscription needs a database")
)]

mod handler;
mod once;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use netscript_core::contract::{Topic, topic_name};

pub use self::handler::Consume;
pub(crate) use self::once::decode;
use self::once::{Erased, Once};
use crate::relay::{Acceptance, Delivery, FailureClass, Sink};
use crate::store::Provider;
use crate::text::{bounded_name, is_label, sha256};
use crate::{
    Actor, BoxError, Envelope, Executor, Failure, SetupError, Signal, Store, TraceContext,
};

/// Handlers that each run in a transaction, and take effect once for each event.
///
/// A relay feeds it the service's own events or those in JetStream, and a webhook's receiver those
/// that are posted. Its name is durable: under another, it would consume every event again.
#[derive(Clone)]
#[must_use]
pub struct Consumer<S: Store> {
    name: String,
    executor: Executor<S>,
    handlers: Vec<(&'static str, Arc<dyn Erased<S>>)>,
}

/// One copy of an event.
pub(crate) struct Arrival<'a> {
    pub(crate) id: &'a str,
    pub(crate) topic: &'a str,
    pub(crate) payload: &'a str,
    pub(crate) correlation_id: &'a str,
    pub(crate) trace: Option<TraceContext>,
    /// The service that the consumer runs in.
    pub(crate) service: Option<&'a str>,
}

pub(crate) enum Unconsumed {
    UnknownTopic,
    Unreadable(String),
    Store(Failure),
    Handler(BoxError),
}

impl<S: Store> Consumer<S> {
    /// A consumer that writes to `store`, with no handlers yet.
    pub fn new(name: impl Into<String>, store: S) -> Self {
        Self { name: name.into(), executor: Executor::new(store), handlers: Vec::new() }
    }

    /// Adds the handler of one topic.
    pub fn on<E: Topic>(mut self, handler: impl Consume<E, S>) -> Self {
        self.handlers.push((topic_name::<E>(), Arc::new(Once(handler, PhantomData))));
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn topics(&self) -> impl Iterator<Item = &'static str> {
        self.handlers.iter().map(|(topic, _)| *topic)
    }

    /// Each holds a transaction, and these must leave room for commands.
    pub(crate) fn most_at_once(&self) -> usize {
        if self.executor.store().capabilities().provider() == Provider::Sqlite { 2 } else { 8 }
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        let broken = |rule| SetupError::new("relay", "invalid consumer").by(rule);
        broken("its name is 1 to 256 bytes, and not blank").unless(is_label(&self.name))?;
        broken("it needs a handler").unless(!self.handlers.is_empty())?;
        let is_single = |topic| self.topics().filter(|other| *other == topic).count() == 1;
        broken("it has one handler for each topic").unless(self.topics().all(is_single))
    }

    pub(crate) fn into_sink(mut self) -> impl Sink {
        self.executor.is_relayed = true;
        Relayed(self)
    }

    pub(crate) async fn receive(
        &self,
        event: Arrival<'_>,
        signal: &Signal,
    ) -> Result<(), Unconsumed> {
        let handler = self.handlers.iter().find(|(topic, _)| *topic == event.topic);
        let (_, handler) = handler.ok_or(Unconsumed::UnknownTopic)?;

        // The key is hashed because an id from outside can have any length.
        let mut envelope =
            Envelope::new(Actor::system(&self.name), bounded_name(event.correlation_id))
                .with_key(sha256(event.id));
        if let Some(trace) = event.trace {
            envelope = envelope.with_trace(trace);
        }
        // Services that share a database may name their consumers alike.
        envelope.service = self.executor.store().owner(event.service);
        let service = envelope.service.as_deref().unwrap_or_default();
        let inbox = bounded_name(&format!("{service}/{}", self.name));
        handler.run(&self.executor, envelope, inbox, event.payload, signal).await
    }
}

impl<S: Store> fmt::Debug for Consumer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Consumer").field(&self.name).field(&Vec::from_iter(self.topics())).finish()
    }
}

struct Relayed<S: Store>(Consumer<S>);

impl<S: Store> Sink for Relayed<S> {
    async fn publish(
        &self,
        delivery: &Delivery,
        signal: &Signal,
    ) -> Result<Option<Acceptance>, BoxError> {
        let arrival = Arrival {
            id: delivery.dedupe_key(),
            topic: delivery.topic(),
            payload: delivery.payload().as_str(),
            correlation_id: delivery.correlation_id(),
            trace: delivery.trace().cloned(),
            service: delivery.service.as_deref(),
        };
        self.0.receive(arrival, signal).await.map(|()| None).map_err(|error| match error {
            // During a rollout, a replica that has the handler takes a later attempt.
            Unconsumed::UnknownTopic => {
                FailureClass::Misconfigured.because("its topic has no handler")
            }
            Unconsumed::Unreadable(problem) => FailureClass::Misconfigured.because(problem),
            Unconsumed::Store(failure) => FailureClass::Unavailable.because(failure),
            Unconsumed::Handler(error) => FailureClass::Rejected.because(error),
        })
    }
}
