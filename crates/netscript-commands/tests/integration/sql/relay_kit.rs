//! Rows, sinks and a clock for the relay's tests.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use netscript_commands::relay::{Acceptance, Delivery, Relay, RelayBuilder, Sink};
use netscript_commands::{BoxError, Signal, SqlStore, Timestamp};

use super::{Backend, Db, pause};

pub(super) type Published = Result<Option<Acceptance>, BoxError>;

impl<B: Backend> Db<B> {
    /// Adds `row-1` and so on, long due and in that order, with the dedupe keys `key-1` and so on.
    pub(super) async fn enqueue(&self, rows: i64) {
        let row = |n| {
            let due = Timestamp::from_unix_millis(n).unwrap();
            format!(
                "('row-{n}', 'e', 'bank.credit', 2, 'events', 'bank.credited', '[{n}]', 'key-{n}', 'c', '{due}')"
            )
        };
        self.sql(format!(
            "INSERT INTO netscript_command_outbox (id, execution_id, command_name, command_version,
               destination, topic, payload_json, dedupe_key, correlation_id, available_at) VALUES {}",
            (1..=rows).map(row).collect::<Vec<_>>().join(", ")
        ))
        .await;
    }

    pub(super) async fn set(&self, row: usize, columns: &str) {
        self.sql(format!("UPDATE netscript_command_outbox SET {columns} WHERE id = 'row-{row}'"))
            .await;
    }

    /// Each row's state, attempts and last failure, in the order of the ids.
    pub(super) async fn states(&self) -> Vec<String> {
        self.sql(
            "SELECT CASE WHEN claim_token IS NOT NULL THEN 'leased'
                         WHEN published_at IS NOT NULL THEN 'published'
                         WHEN terminal_at IS NOT NULL THEN 'terminal'
                         ELSE 'pending' END, attempt_count, last_failure
             FROM netscript_command_outbox ORDER BY length(id), id",
        )
        .await
    }
}

pub(super) fn relay_on<B: Backend>(
    store: &SqlStore<B>,
    sink: impl Sink,
) -> RelayBuilder<SqlStore<B>> {
    Relay::builder(store.clone()).with_sink("events", sink)
}

struct FnSink<F>(F);

pub(super) fn sink<F: Future<Output = Published> + Send>(
    publish: impl Fn(Delivery, Signal) -> F + Send + Sync + 'static,
) -> impl Sink {
    FnSink(publish)
}

impl<P, F> Sink for FnSink<P>
where
    P: Fn(Delivery, Signal) -> F + Send + Sync + 'static,
    F: Future<Output = Published> + Send,
{
    async fn publish(&self, delivery: &Delivery, signal: &Signal) -> Published {
        self.0(delivery.clone(), signal.clone()).await
    }
}

/// Takes every message, after giving other work a turn.
#[derive(Clone, Default)]
pub(super) struct Inbox {
    received: Arc<Mutex<Vec<Delivery>>>,
    /// Each running call holds a clone.
    running: Arc<Mutex<Arc<()>>>,
    most_at_once: Arc<AtomicUsize>,
}

impl Inbox {
    pub(super) fn received(&self) -> Vec<Delivery> {
        self.received.lock().unwrap().clone()
    }

    pub(super) fn last_id(&self) -> Option<String> {
        self.received.lock().unwrap().last().map(|delivery| delivery.id().to_owned())
    }

    pub(super) fn sorted_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> =
            self.received().iter().map(|delivery| delivery.id().to_owned()).collect();
        ids.sort();
        ids
    }

    pub(super) fn running(&self) -> usize {
        Arc::strong_count(&self.running.lock().unwrap()) - 1
    }

    pub(super) fn most_at_once(&self) -> usize {
        self.most_at_once.load(Ordering::Relaxed)
    }

    pub(super) async fn until_it_has(&self, messages: usize) {
        while self.received().len() < messages {
            pause(2).await;
        }
    }
}

impl Sink for Inbox {
    async fn publish(&self, delivery: &Delivery, _: &Signal) -> Published {
        let _running = self.running.lock().unwrap().clone();
        self.most_at_once.fetch_max(self.running(), Ordering::Relaxed);
        tokio::task::yield_now().await;
        self.received.lock().unwrap().push(delivery.clone());
        Ok(None)
    }
}

/// Stands still, a minute ahead of the system's clock, until it is moved.
#[derive(Clone)]
pub(super) struct Clock {
    start: SystemTime,
    millis: Arc<AtomicU64>,
}

impl Clock {
    pub(super) fn new() -> Self {
        Self { start: SystemTime::now() + Duration::from_secs(60), millis: Arc::default() }
    }

    pub(super) fn advance(&self, millis: u64) {
        self.millis.fetch_add(millis, Ordering::Relaxed);
    }

    pub(super) fn reader(&self) -> impl Fn() -> SystemTime + Send + Sync + use<> {
        let Self { start, millis } = self.clone();
        move || start + Duration::from_millis(millis.load(Ordering::Relaxed))
    }
}
