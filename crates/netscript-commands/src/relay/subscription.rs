use std::fmt;

use netscript_core::contract::{Topic, topic_name};

use super::builder::Planned;
use super::sink::ErasedSink;
use super::{RelayBuilder, Sink};
use crate::sql::{Source, Subscribed};
use crate::{Consumer, Dialect, SetupError, SqlStore, Store};

/// Takes the events of some topics to a sink or a [`Consumer`], with its own progress, retries and
/// dead letters.
///
/// Its name is durable: under another name it is a new subscription. A new one starts with the
/// oldest event that has not been pruned.
#[must_use = "pass it to `RelayBuilder::with_subscription`"]
pub struct Subscription {
    name: String,
    topics: Vec<&'static str>,
    source: Source,
    sink: Box<dyn ErasedSink>,
    most_at_once: usize,
    mistake: Option<SetupError>,
}

impl Subscription {
    /// A subscription for `sink`, with no topics yet.
    pub fn new(name: impl Into<String>, sink: impl Sink) -> Self {
        Self {
            name: name.into(),
            topics: Vec::new(),
            source: Source::default(),
            sink: Box::new(sink),
            most_at_once: usize::MAX,
            mistake: None,
        }
    }

    /// Adds a topic.
    pub fn to<T: Topic>(mut self) -> Self {
        self.topics.push(topic_name::<T>());
        self
    }

    /// Leaves out the events that were emitted before this subscription first ran.
    pub fn new_events_only(mut self) -> Self {
        self.source.skips_history = true;
        self
    }

    /// Takes the events that another service sends to JetStream, instead of this service's own.
    #[cfg(feature = "nats")]
    pub fn fed_by(mut self, nats: super::NatsSource) -> Self {
        self.source.remote = Some(Box::new(nats));
        self
    }
}

impl<S: Store> From<Consumer<S>> for Subscription {
    fn from(consumer: Consumer<S>) -> Self {
        Self {
            topics: consumer.topics().collect(),
            most_at_once: consumer.most_at_once(),
            mistake: consumer.check().err(),
            ..Self::new(consumer.name().to_owned(), consumer.into_sink())
        }
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscription").field(&self.name).field(&self.topics).finish()
    }
}

impl<DB: Dialect> RelayBuilder<SqlStore<DB>> {
    /// Adds a [`Subscription`], or a [`Consumer`] under its own name.
    pub fn with_subscription(mut self, subscription: impl Into<Subscription>) -> Self {
        let Subscription { name, topics, source, sink, most_at_once, mistake } =
            subscription.into();
        let is_empty =
            SetupError::new("relay", "a subscription needs a topic").unless(!topics.is_empty());
        self.mistake = self.mistake.or(mistake).or(is_empty.err());
        let queue = Box::new(Subscribed::new(SqlStore::clone(&self.store), &name, topics, source));
        self.lanes.push(Planned { name, queue, sink, most_at_once });
        self
    }
}
