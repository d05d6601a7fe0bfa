//! The one reader of the log that all streams of a feed share in a process.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep};

use super::Decoder;
use super::log::{Log, Logged, Page, Wanted};
use super::recent::{Entry, Recent};
use crate::Failure;
use crate::telemetry::contain;

// It polls, because a pooler in transaction mode passes on no notifications, and SQLite has none.
const BUSY_PAUSE: Duration = Duration::from_millis(4);
const QUIET_PAUSE: Duration = Duration::from_millis(25);
const FAILURE_PAUSE: Duration = Duration::from_secs(1);

/// A log is busy for this long after an event.
const AFTERGLOW: Duration = Duration::from_secs(1);

/// How many streams may read their missed events at once.
const CATCH_UPS: usize = 2;

/// It lives, and polls, for as long as a stream holds it.
pub(super) struct Hub<T> {
    pub(super) log: Arc<dyn Log>,
    service: String,
    topics: String,
    decoders: Vec<Decoder<T>>,
    recent: Mutex<Recent<T>>,
    polls_begun: AtomicU64,
    /// The number of the last poll that reached the end of the log.
    caught_up: watch::Sender<u64>,
    catch_ups: Semaphore,
}

impl<T: Send + Sync + 'static> Hub<T> {
    pub(super) fn start(
        log: Arc<dyn Log>,
        service: String,
        decoders: Vec<Decoder<T>>,
    ) -> Arc<Self> {
        let hub = Arc::new(Self {
            log,
            service,
            topics: serde_json::Value::from_iter(decoders.iter().map(|it| it.0)).to_string(),
            decoders,
            recent: Mutex::new(Recent::new()),
            polls_begun: AtomicU64::new(0),
            caught_up: watch::Sender::new(0),
            catch_ups: Semaphore::new(CATCH_UPS),
        });
        tokio::spawn(Self::follow(Arc::downgrade(&hub)));
        hub
    }

    /// Waits until the hub has seen what was committed before this call.
    pub(super) async fn refresh(&self) {
        let begun = self.polls_begun.load(Ordering::SeqCst);
        // The sender is in `self`, so the wait cannot fail.
        let _ = self.caught_up.subscribe().wait_for(|poll| *poll > begun).await;
    }

    /// The events of one stream that are no longer, or never were, among the recent ones.
    pub(super) async fn history(
        &self,
        key: Option<&str>,
        after: i64,
        through: i64,
    ) -> Result<Page, Failure> {
        let _turn = self.catch_ups.acquire().await;
        self.log.read(Wanted { key, through: Some(through), ..self.wanted(after) }).await
    }

    pub(super) fn decode(&self, event: &Logged) -> Entry<T> {
        let decoder = self.decoders.iter().find(|(topic, _)| *topic == event.topic);
        let decoded = decoder.and_then(|(_, decode)| contain(|| decode(&event.payload)));
        let item = decoded.unwrap_or_else(|| Err("its function panicked".into()));
        let item = item.inspect_err(|problem| {
            let (topic, position) = (&event.topic, event.position);
            contain(|| {
                tracing::error!(topic, position, problem, "a live feed cannot read an event")
            });
        });
        (event.position, item.ok().map(Arc::new))
    }

    fn wanted(&self, after: i64) -> Wanted<'_> {
        Wanted { service: &self.service, topics: &self.topics, key: None, after, through: None }
    }

    async fn follow(hub: Weak<Self>) {
        let mut busy_until = Instant::now();
        while let Some(hub) = hub.upgrade() {
            let (poll, head) =
                (hub.polls_begun.fetch_add(1, Ordering::SeqCst) + 1, hub.recent().head);
            let pause = match hub.poll(head).await {
                Ok(true) => continue,
                Ok(false) => {
                    hub.caught_up.send_replace(poll);
                    if hub.recent().head > head {
                        busy_until = Instant::now() + AFTERGLOW;
                    }
                    if Instant::now() < busy_until { BUSY_PAUSE } else { QUIET_PAUSE }
                }
                Err(error) => {
                    let error = &error as &dyn std::error::Error;
                    contain(|| tracing::warn!(error, "a live feed cannot read the database"));
                    FAILURE_PAUSE
                }
            };
            drop(hub);
            sleep(pause).await;
        }
    }

    /// Gives whether there is more to read at once.
    async fn poll(&self, head: i64) -> Result<bool, Failure> {
        if *self.caught_up.borrow() == 0 {
            let newest = self.log.newest().await?;
            self.recent().skip_to(newest);
            return Ok(false);
        }
        let Page { events, end, is_full, is_pruned } = self.log.read(self.wanted(head)).await?;
        if is_pruned {
            self.recent().skip_to(end);
            return Ok(is_full);
        }
        for event in events {
            // One at a time, so that a stream that opens never waits for a whole page.
            let mut recent = self.recent();
            if recent.is_watched(&event.key) {
                let entry = self.decode(&event);
                recent.push(event.key, entry, event.payload.len());
            }
            recent.head = event.position;
        }
        self.recent().head = end;
        Ok(is_full)
    }
}

impl<T> Hub<T> {
    pub(super) fn recent(&self) -> MutexGuard<'_, Recent<T>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
