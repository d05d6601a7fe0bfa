//! What waits for the relays. It is counted now and then, since a gauge cannot wait for a query.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use netscript_commands::Backlog;
use netscript_commands::relay::{OutboxStore, Recipient};
use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Meter};
use tokio::time::{Instant, sleep};

use super::metrics::{are_wanted, start_export};
use super::watched::Watched;

const PAUSE: Duration = Duration::from_secs(5);

/// The pause is at least so many times as long as the count took, which grows with the backlog.
const REST: u32 = 20;

type Count = Vec<(Recipient, Backlog)>;

/// By the service that counts.
static COUNTS: Watched<KeyValue, Count> = Watched::new();

/// Tells of an application's own meter provider, which we cannot ask.
static HAS_BEEN_READ: AtomicBool = AtomicBool::new(false);

/// Keeps the gauges of `store` current until it is dropped.
pub(crate) async fn watch_outbox(service: &str, store: &impl OutboxStore) {
    start_export();
    let mut _current = None;
    loop {
        let started = Instant::now();
        if are_wanted() || HAS_BEEN_READ.load(Ordering::Relaxed) {
            // No figure is better than an old one. The relay logs that the store is down.
            let count = Arc::new(store.backlogs().await.unwrap_or_default());
            let published: Weak<Count> = Arc::downgrade(&count);
            _current = Some(count);
            COUNTS.add(KeyValue::new("rpc.service", service.to_owned()), published);
        }
        sleep(PAUSE.max(REST * started.elapsed())).await;
    }
}

pub(super) fn observe(meter: &Meter) {
    let add = |name, unit, description, figure: fn(&Backlog) -> u64| {
        let callback = move |gauge: &dyn AsyncInstrument<u64>| {
            HAS_BEEN_READ.store(true, Ordering::Relaxed);
            COUNTS.for_each(|service, count| {
                for (recipient, backlog) in count {
                    let owner = KeyValue::new("owner", recipient.service().to_owned());
                    let destination =
                        KeyValue::new("destination", recipient.destination().to_owned());
                    gauge.observe(figure(backlog), &[service.clone(), owner, destination]);
                }
            });
        };
        let gauge = meter.u64_observable_gauge(name).with_description(description);
        gauge.with_unit(unit).with_callback(callback).build();
    };
    add("netscript.outbox.pending", "{message}", "Events and messages that wait", Backlog::pending);
    add(
        "netscript.outbox.dead_letters",
        "{message}",
        "Those that were given up",
        Backlog::terminal,
    );
    add("netscript.outbox.oldest_age", "s", "How long the oldest has been due", |backlog| {
        backlog.oldest_due_age().unwrap_or_default().as_secs()
    });
}
