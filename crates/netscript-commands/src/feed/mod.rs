//! Committed events, live on every replica.

mod hub;
pub(crate) mod log;
mod recent;
mod watcher;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use netscript_core::contract::{Topic, topic_name};
use netscript_core::{Context, Error, Event, Events};
use tokio::time::timeout;

use self::hub::Hub;
use self::log::Log;
use self::watcher::Watcher;
use crate::consumer::decode;
use crate::store::TransactionOptions;
use crate::text::bounded_name;
use crate::{BoxError, Dialect, SqlStore};

/// A topic, and the way from its payload to an item.
type Decoder<T> = (&'static str, Arc<dyn Fn(&str) -> Result<T, String> + Send + Sync>);

/// The committed events of some topics, as items `T`, for procedures to stream.
///
/// A stream is in order and has ids. With a `Last-Event-ID` it resumes with no gap, on any replica.
/// Keep one feed, or clones of it: its streams share one reader of the database.
#[must_use]
pub struct Feed<T> {
    log: Arc<dyn Log>,
    decoders: Vec<Decoder<T>>,
    /// By service.
    hubs: Arc<Mutex<HashMap<String, Weak<Hub<T>>>>>,
}

impl<T: Send + Sync + 'static> Feed<T> {
    /// A feed with no topics yet. It reads nothing until a stream is open.
    pub fn new<DB: Dialect>(store: SqlStore<DB>) -> Self {
        Self { log: Arc::new(store), decoders: Vec::new(), hubs: Arc::default() }
    }

    /// Adds a topic, with the function that makes an item of its events. A topic that is added
    /// twice keeps the later function.
    pub fn on<E: Topic>(mut self, item: impl Fn(E) -> T + Send + Sync + 'static) -> Self {
        let decoder = Arc::new(move |payload: &str| decode(payload).map(&item));
        self.decoders.insert(0, (topic_name::<E>(), decoder));
        Self { hubs: Arc::default(), ..self }
    }

    /// Streams the events that have this [key](Topic::key), such as the caller's own.
    ///
    /// # Errors
    ///
    /// 410 `POSITION_EXPIRED` if events after the caller's `Last-Event-ID` have been pruned, or that
    /// is not an id of this feed. 503 if the database cannot be read.
    pub async fn watch<Cx>(&self, cx: &Context<Cx>, key: &str) -> Result<Events<T>, Error>
    where
        T: Clone,
    {
        self.stream(cx, Some(bounded_name(key)), |item| Some(item.clone())).await
    }

    /// Streams what `select` makes of each item, whatever its key. It fails as
    /// [`watch`](Self::watch) does, and costs more: every stream looks at every event.
    pub async fn watch_all<Cx, U: Send + 'static>(
        &self,
        cx: &Context<Cx>,
        select: impl FnMut(&T) -> Option<U> + Send + 'static,
    ) -> Result<Events<U>, Error> {
        self.stream(cx, None, select).await
    }

    /// An id from which a stream gets every event that commits after this call. Take it before you
    /// read a list, and send it along, so that a client can watch from there. Fails with a 503 if
    /// the database cannot be read.
    pub async fn last_event_id(&self) -> Result<String, Error> {
        Ok(self.log.newest().await.map_err(unavailable)?.to_string())
    }

    async fn stream<Cx, U: Send + 'static>(
        &self,
        cx: &Context<Cx>,
        key: Option<String>,
        mut select: impl FnMut(&T) -> Option<U> + Send + 'static,
    ) -> Result<Events<U>, Error> {
        let after = cx.last_event_id().map(str::trim).filter(|id| !id.is_empty());
        let after = after.map(|id| id.parse().ok().filter(|at| *at >= 0).ok_or_else(expired));
        let after = after.transpose()?;
        let hub = self.hub(self.log.owner(cx.procedure().service()));
        timeout(TransactionOptions::TIMEOUT, hub.refresh()).await.map_err(unavailable)?;

        let mut watcher = Watcher::open(hub, key, after).await?;
        Ok(Events::generate(async move |events| {
            loop {
                let (position, item) = watcher.next().await?;
                match select(&item) {
                    Some(data) => events.send_event(Event::new(data).with_id(position)).await,
                    None => tokio::task::consume_budget().await,
                }
            }
        }))
    }

    fn hub(&self, service: String) -> Arc<Hub<T>> {
        let mut hubs = self.hubs.lock().unwrap_or_else(PoisonError::into_inner);
        hubs.get(&service).and_then(Weak::upgrade).unwrap_or_else(|| {
            let hub = Hub::start(self.log.clone(), service.clone(), self.decoders.clone());
            hubs.insert(service, Arc::downgrade(&hub));
            hub
        })
    }
}

fn expired() -> Error {
    Error::new("POSITION_EXPIRED").with_status(410).with_message(
        "The stream cannot go on from this event. Load the current state, and watch without a Last-Event-ID",
    )
}

fn unavailable(cause: impl Into<BoxError>) -> Error {
    Error::new("SERVICE_UNAVAILABLE")
        .with_message("The events cannot be read now")
        .with_cause(cause)
}

impl<T> Clone for Feed<T> {
    fn clone(&self) -> Self {
        Self { log: self.log.clone(), decoders: self.decoders.clone(), hubs: self.hubs.clone() }
    }
}

impl<T> fmt::Debug for Feed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Feed").field(&Vec::from_iter(self.decoders.iter().map(|it| it.0))).finish()
    }
}
