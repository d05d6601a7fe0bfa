//! Each subscription gets each event of its topics, in order for each key.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use netscript_commands::relay::{FailureClass, Relay, Sink, Subscription};
use netscript_commands::*;

use super::bank::Gate;
use super::event_kit::*;
use super::relay_kit::{Clock, Inbox, sink};
use super::{Backend, Db, pause};
use crate::support::{TRACEPARENT, keyed};

on_both_databases!(
    an_event_is_stored_once_and_reaches_each_subscription_of_its_topic,
    a_key_keeps_its_order_across_topics_and_retries_and_holds_up_no_other,
    replicas_with_failing_sinks_keep_every_key_in_order,
    a_crashed_relays_key_waits_for_its_lease,
    a_key_of_any_length_orders,
    a_new_subscription_starts_at_the_oldest_event_unless_told_otherwise,
    a_drain_looks_past_pages_of_other_topics,
    a_stop_costs_an_event_no_attempt,
    a_subscription_that_is_set_up_wrongly_is_refused,
);

async fn an_event_is_stored_once_and_reaches_each_subscription_of_its_topic<B: Backend>(db: Db<B>) {
    let (all, jumps) = (Inbox::default(), Inbox::default());
    let relay = Relay::builder(db.store.clone())
        .with_subscription(walks("all", all.clone()))
        .with_subscription(Subscription::new("jumps", jumps.clone()).to::<Jump>());
    let relay = relay.build().unwrap();
    relay.register().await.unwrap();

    let trace = TraceContext::new(TRACEPARENT, Some("a=b")).unwrap();
    for _replay in 0..2 {
        let steps = vec![Step("a".into(), 1), Step("a".into(), -2)];
        let executor = Executor::new(db.store.clone());
        executor.execute(&Walk, keyed().with_trace(trace.clone()), steps).await.unwrap();
    }
    assert_eq!(db.number("SELECT count(*) FROM netscript_command_event").await, 2);
    assert_eq!(db.backlogs().await, ["/all 2 0", "/jumps 1 0"]);
    assert!(db.store.backlog().await.unwrap().oldest_due_age().is_some());

    drain(&relay).await;
    assert_eq!((all.steps(), jumps.steps()), ("a1 a-2".into(), "a-2".into()));
    let jump = &jumps.received()[0];
    assert_eq!(
        [jump.topic(), jump.destination(), jump.correlation_id()],
        ["walk.jump", "jumps", "c"]
    );
    assert_eq!((jump.key(), jump.trace()), (Some("a"), Some(&trace)));
    assert_eq!(jump.dedupe_key(), all.received()[1].dedupe_key());
    assert_eq!(db.store.backlog().await.unwrap(), Backlog::new(0, 0, None));
}

async fn a_key_keeps_its_order_across_topics_and_retries_and_holds_up_no_other<B: Backend>(
    db: Db<B>,
) {
    let (inbox, other, mended) = (Inbox::default(), Inbox::default(), Signal::new());
    let (receiver, is_mended) = (inbox.clone(), mended.clone());
    let fussy = sink(move |delivery, signal| {
        let (receiver, is_mended) = (receiver.clone(), is_mended.is_cancelled());
        async move {
            match &*name(&step_of(&delivery)) {
                "a-2" | "-1" if !is_mended => Err(FailureClass::Unavailable.into()),
                _ => receiver.publish(&delivery, &signal).await,
            }
        }
    });
    let relay = eager(&db.store).with_max_attempts(10_000).with_concurrency(1);
    let relay = relay
        .with_subscription(walks("fussy", fussy))
        .with_subscription(walks("other", other.clone()));
    let relay = relay.build().unwrap();
    relay.start();

    emit(&db.store, "a1 a-2 a3 -1").await;
    inbox.until_it_has(1).await;
    for (step, count) in [("b1", 2), ("-2", 3)] {
        emit(&db.store, step).await;
        inbox.until_it_has(count).await;
    }
    emit(&db.store, "a4").await;
    other.until_it_has(7).await;
    db.until_backlogs_are(&["/fussy 4 0"]).await;
    assert_eq!(inbox.steps(), "a1 b1 -2");

    mended.cancel();
    db.until_backlogs_are(&[]).await;
    assert_eq!(inbox.steps().replace(" -1", ""), "a1 b1 -2 a-2 a3 a4");
    relay.stop().await;
}

async fn replicas_with_failing_sinks_keep_every_key_in_order<B: Backend>(db: Db<B>) {
    const KEYS: usize = 12;
    const STEPS: i64 = 25;
    let attempts =
        Arc::new(Mutex::new((fastrand::Rng::with_seed(14), HashMap::<_, Vec<_>>::new())));
    let mut replicas = Vec::new();
    for _ in 0..3 {
        let attempts = attempts.clone();
        let flaky = sink(move |delivery, _| {
            let Step(key, number) = step_of(&delivery);
            let (random, seen) = &mut *attempts.lock().unwrap();
            seen.entry(key).or_default().push(number);
            let (millis, fails) = (random.u64(0..3), random.u8(0..5) == 0);
            async move {
                pause(millis).await;
                if fails { Err("flaky".into()) } else { Ok(None) }
            }
        });
        let store = db.replica().await;
        let relay = eager(&store)
            .with_batch_size(4)
            .with_subscription(walks("flaky", flaky))
            .build()
            .unwrap();
        relay.register().await.unwrap();
        relay.start();
        replicas.push((store, relay));
    }
    let replicas = &replicas;
    join_all((0..KEYS).map(async |key| {
        for number in 1..=STEPS {
            let (store, _) = &replicas[(key + number as usize) % 3];
            emit_all(store, [Step(key.to_string(), number)]).await;
        }
    }))
    .await;
    db.until_backlogs_are(&[]).await;
    join_all(replicas.iter().map(|(_, relay)| relay.stop())).await;

    let mut seen = attempts.lock().unwrap().1.clone();
    assert!(seen.values().map(Vec::len).sum::<usize>() > KEYS * STEPS as usize, "none was retried");
    seen.values_mut().for_each(Vec::dedup);
    assert_eq!(Vec::from_iter(seen.into_values()), vec![Vec::from_iter(1..=STEPS); KEYS]);
}

async fn a_crashed_relays_key_waits_for_its_lease<B: Backend>(db: Db<B>) {
    let (inbox, clock, gate) = (Inbox::default(), Clock::new(), Gate::default());
    let reached = gate.reached.clone();
    let hangs = sink(move |_, _| {
        reached.cancel();
        std::future::pending()
    });
    let relay = |subscription| {
        Relay::builder(db.store.clone())
            .with_clock(clock.reader())
            .with_subscription(subscription)
            .build()
            .unwrap()
    };
    emit(&db.store, "a1 a2").await;
    let crashing = relay(walks("walks", hangs));
    tokio::select! {
        result = crashing.drain_once() => panic!("{result:?}"),
        () = gate.reached.cancelled() => {}
    }

    emit(&db.store, "b1 a3").await;
    let next = relay(walks("walks", inbox.clone()));
    drain(&next).await;
    assert_eq!(inbox.steps(), "b1");
    clock.advance(60_000);
    drain(&next).await;
    assert_eq!(inbox.steps(), "b1 a1 a2 a3");
}

async fn a_key_of_any_length_orders<B: Backend>(db: Db<B>) {
    let keys =
        [String::new(), "a\0b".into(), "é".repeat(5000), "'\"\\".into(), "1".into(), "1.0".into()];
    emit_all(
        &db.store,
        [1, 2].into_iter().flat_map(|number| keys.clone().map(|key| Step(key, number))),
    )
    .await;
    let inbox = Inbox::default();
    let relay = eager(&db.store).with_subscription(walks("walks", inbox.clone())).build().unwrap();
    for number in [1, 2] {
        assert_eq!(relay.drain_once().await.unwrap(), keys.len());
        assert!(inbox.received().iter().rev().take(keys.len()).all(|it| step_of(it).1 == number));
    }
}

async fn a_new_subscription_starts_at_the_oldest_event_unless_told_otherwise<B: Backend>(
    db: Db<B>,
) {
    let (all, new) = (Inbox::default(), Inbox::default());
    for step in ["a1", "a2", "a3"] {
        emit(&db.store, step).await;
        let restarted = eager(&db.store)
            .with_subscription(walks("all", all.clone()))
            .with_subscription(walks("new", new.clone()).new_events_only());
        drain(&restarted.build().unwrap()).await;
    }
    assert_eq!((all.steps(), new.steps()), ("a1 a2 a3".into(), "a2 a3".into()));
}

async fn a_drain_looks_past_pages_of_other_topics<B: Backend>(db: Db<B>) {
    emit_all(&db.store, (1..1300).chain([-1]).map(|number| Step("a".into(), number))).await;
    let relay = eager(&db.store)
        .with_subscription(Subscription::new("jumps", Inbox::default()).to::<Jump>());
    assert_eq!(relay.build().unwrap().drain_once().await.unwrap(), 1);
}

async fn a_stop_costs_an_event_no_attempt<B: Backend>(db: Db<B>) {
    let started = Signal::new();
    let reached = started.clone();
    let slow = sink(move |_, signal| {
        reached.cancel();
        async move {
            signal.cancelled().await;
            Err(FailureClass::Timeout.into())
        }
    });
    emit(&db.store, "a1 b1 a2").await;
    let relay = eager(&db.store).with_concurrency(1).with_max_attempts(1);
    let relay = relay.with_subscription(walks("slow", slow)).build().unwrap();
    relay.start();
    started.cancelled().await;
    relay.stop().await;
    let rows = "SELECT attempt_count, claim_token, terminal_at, last_failure FROM netscript_command_delivery";
    assert_eq!(db.sql(rows).await, ["0|-|-|-"; 3]);
}

async fn a_subscription_that_is_set_up_wrongly_is_refused<B: Backend>(db: Db<B>) {
    let with = |subscription: Subscription| eager(&db.store).with_subscription(subscription);
    let cases = [
        (with(Subscription::new("none", Inbox::default())), "needs a topic"),
        (with(walks(" ", Inbox::default())), "not blank"),
        (
            with(walks("digits", Inbox::default())).with_subscription(digits(&db.store)),
            "one subscription",
        ),
        (with(digits(&db.store).on(append::<B>).into()), "one handler for each topic"),
        (with(Consumer::new("idle", db.store.clone()).into()), "needs a handler"),
    ];
    for (builder, rule) in cases {
        let message = builder.build().unwrap_err().to_string();
        assert!(message.contains(rule), "{message}");
    }
}
