//! The relay's options, callbacks and spans, which do not depend on the database.

use std::time::Duration;

use netscript_commands::relay::*;
use netscript_commands::store::Provider;
use netscript_commands::*;

use super::relay_kit::{Inbox, relay_on, sink};
use crate::support::spans::{Closed, Panicking, observe};

type Db = super::Db<sqlx::Sqlite>;

async fn with_rows(rows: i64) -> Db {
    let db = Db::new().await;
    db.enqueue(rows).await;
    db
}

#[tokio::test]
async fn options_out_of_range_are_refused() {
    let db = Db::new().await;
    let usual = || relay_on(&db.store, Inbox::default());
    let second = Duration::from_secs(1);
    let (policy, composition, registry) =
        ("bounded policy required", "explicit valid composition required", "invalid sink registry");
    let cases = [
        (usual().with_batch_size(0), policy, "batch size"),
        (usual().with_batch_size(65), policy, "batch size"),
        (usual().with_concurrency(0), policy, "concurrency"),
        (usual().with_lease(61 * second), policy, "lease"),
        (usual().with_max_attempts(10_001), policy, "attempts"),
        (usual().with_poll_interval(Duration::ZERO), policy, "poll interval"),
        (usual().with_backoff(Backoff::fixed(Duration::ZERO)), policy, "delays"),
        (usual().with_backoff(Backoff::exponential(2 * second, second)), policy, "delays"),
        (usual().with_retry_at(86_401 * second, |_, _| None), policy, "delays"),
        (usual().with_batch_size(2).with_concurrency(3), composition, "concurrency"),
        (
            (0..64).fold(usual(), |relay, n| relay.with_sink(n.to_string(), Inbox::default())),
            composition,
            "64 sinks",
        ),
        (usual().with_sink(" ", Inbox::default()), registry, "blank"),
        (usual().with_sink("events", Inbox::default()), registry, "one sink"),
    ];
    for (builder, problem, option) in cases {
        let message = builder.build().unwrap_err().to_string();
        let rule = message.strip_prefix(&format!("[netscript.command.relay] {problem}: "));
        assert!(rule.is_some_and(|rule| rule.contains(option)), "{message}");
    }
}

#[tokio::test]
async fn errors_are_classified_and_panics_cost_one_row() {
    let db = with_rows(5).await;
    let mixed = sink(async |delivery, _| match delivery.id() {
        "row-1" => Err(FailureClass::Rejected.into()),
        "row-2" => Err("slow down".into()),
        "row-3" => Err("unheard of".into()),
        "row-4" => panic!("in the sink"),
        _ => Ok(None),
    });
    let relay = relay_on(&db.store, mixed).with_classifier(|error| {
        assert_eq!(error.to_string(), "slow down");
        FailureClass::RateLimited
    });
    assert_eq!(relay.build().unwrap().drain_once().await.unwrap(), 1);
    let failures = ["rejected", "rate_limited", "misconfigured", "misconfigured"];
    assert_eq!(db.states().await[..4], failures.map(|class| format!("pending|1|{class}")));
}

#[tokio::test]
async fn a_retry_time_out_of_range_is_terminal() {
    let db = with_rows(5).await;
    db.sql("UPDATE netscript_command_outbox SET attempt_count = substr(id, 5) - 1").await;
    let relay = relay_on(&db.store, sink(async |_, _| Err("down".into())));
    let relay = relay.with_retry_at(Duration::from_millis(100), |attempt, now| match attempt {
        1 => now.checked_add(Duration::from_millis(100)),
        2 => now.checked_add(Duration::from_millis(101)),
        3 => now.checked_add(Duration::from_micros(999)),
        4 => None,
        _ => panic!("in the policy"),
    });
    relay.build().unwrap().drain_once().await.unwrap();
    let states = db.states().await;
    assert_eq!(states[0], "pending|1|unavailable");
    assert_eq!(
        states[1..],
        [2, 3, 4, 5].map(|attempt| format!("terminal|{attempt}|misconfigured"))
    );
}

#[tokio::test]
async fn a_callers_signal_ends_its_own_drain_only() {
    let db = with_rows(2).await;
    let signal = Signal::new();
    let caller = signal.clone();
    let cancelling = sink(move |_, _| {
        caller.cancel();
        async { Ok(None) }
    });
    let relay = relay_on(&db.store, cancelling).with_concurrency(1).build().unwrap();
    for published in [1, 0] {
        assert_eq!(relay.drain_once_with_signal(&signal).await.unwrap(), published);
    }
    assert_eq!(relay.drain_once().await.unwrap(), 1);
    assert_eq!(db.states().await, ["published|1|-"; 2]);
}

/// Alters the rows that a real store has leased.
struct Tampering(SqliteStore, fn(&mut Vec<LeasedRow>));

impl OutboxStore for Tampering {
    fn provider(&self) -> Provider {
        self.0.provider()
    }

    async fn claim(&self, lease: &Lease) -> Result<Vec<LeasedRow>, Failure> {
        let mut rows = self.0.claim(lease).await?;
        self.1(&mut rows);
        Ok(rows)
    }

    async fn settle(
        &self,
        token: &str,
        now: Timestamp,
        settlements: &[Settlement],
    ) -> Result<Vec<String>, Failure> {
        self.0.settle(token, now, settlements).await
    }
}

#[tokio::test]
async fn a_claim_with_too_many_or_foreign_rows_publishes_nothing() {
    let tampers: [fn(&mut Vec<LeasedRow>); 2] =
        [|rows| rows.push(rows[0].clone()), |rows| rows[0].claim_token.push('!')];
    for tamper in tampers {
        let (db, inbox) = (with_rows(1).await, Inbox::default());
        let relay =
            Relay::builder(Tampering(db.store.clone(), tamper)).with_sink("events", inbox.clone());
        let drained = relay.with_batch_size(1).build().unwrap().drain_once().await;
        assert!(matches!(drained, Err(RelayError::InvalidResponse)) && inbox.received().is_empty());
        assert_eq!(db.states().await, ["leased|1|-"]);
    }
}

#[tokio::test]
async fn spans_say_how_a_delivery_ended_and_nothing_of_the_message() {
    let db = with_rows(2).await;
    let closed = Closed::default();
    let _observing = observe(closed.clone());
    let choosy = sink(
        async |delivery, _| if delivery.id() == "row-1" { Ok(None) } else { Err("no".into()) },
    );
    let relay = relay_on(&db.store, choosy).with_batch_size(1).build().unwrap();

    relay.drain_once().await.unwrap();
    let expected = "audit.count=0 definition.version=2 idempotency=claimed isolation=default \
        name=bank.credit otel.kind=producer otel.status_code=OK outbox.count=1 outcome=applied \
        parent=command.outbox.relay span=command.outbox.publish store.provider=sqlite";
    let spans = closed.take();
    assert_eq!(spans[0].all(), expected);
    assert_eq!((spans[1].get("otel.kind"), spans[1].get("outcome")), ("internal", "applied"));

    relay.drain_once().await.unwrap();
    let spans = closed.take();
    let endings: Vec<_> =
        spans.iter().map(|span| (span.get("outcome"), span.get("error.type"))).collect();
    assert_eq!(endings, [("failed", "store_failure"); 2]);
}

#[tokio::test]
async fn a_subscriber_that_panics_changes_nothing() {
    for hook in Panicking::HOOKS {
        let (db, inbox) = (with_rows(1).await, Inbox::default());
        let _observing = observe(Panicking(hook));
        relay_on(&db.store, inbox.clone()).build().unwrap().drain_once().await.unwrap();
        assert_eq!(
            (db.states().await, inbox.received().len()),
            (vec!["published|1|-".into()], 1),
            "{hook}"
        );
    }
}

#[cfg(feature = "otel")]
#[tokio::test]
async fn with_opentelemetry_the_sink_gets_a_new_span_of_the_stored_trace() {
    use opentelemetry::trace::TracerProvider;

    use crate::support::TRACEPARENT;

    let (db, inbox) = (with_rows(1).await, Inbox::default());
    db.set(1, &format!("traceparent = '{TRACEPARENT}', tracestate = 'vendor=1'")).await;
    let provider = opentelemetry_sdk::trace::SdkTracerProvider::builder().build();
    let _observing = observe(tracing_opentelemetry::layer().with_tracer(provider.tracer("test")));
    relay_on(&db.store, inbox.clone()).build().unwrap().drain_once().await.unwrap();

    let trace = inbox.received()[0].trace().unwrap().clone();
    assert_eq!(
        (&trace.traceparent()[..36], trace.tracestate()),
        (&TRACEPARENT[..36], Some("vendor=1"))
    );
    assert_ne!(trace.traceparent(), TRACEPARENT);
}
