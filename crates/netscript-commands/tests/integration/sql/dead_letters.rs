//! What the relay has given up on, and the ways back.

use netscript_commands::relay::{FailureClass, Relay};
use netscript_commands::*;

use super::event_kit::*;
use super::relay_kit::{Clock, Inbox, relay_on, sink};
use super::{Backend, Db};

on_both_databases!(
    a_dead_letter_holds_its_key_until_it_is_redriven_or_discarded,
    many_are_redriven_at_once_and_only_the_selected,
    discarding_all_spares_what_dies_meanwhile,
    a_receiver_can_ask_for_a_later_attempt,
);

async fn a_dead_letter_holds_its_key_until_it_is_redriven_or_discarded<B: Backend>(db: Db<B>) {
    emit(&db.store, "a1 a2 b1 b2").await;
    let gone = sink(async |_, _| Err(FailureClass::Rejected.for_good("gone")));
    drain(&eager(&db.store).with_subscription(walks("walks", gone)).build().unwrap()).await;

    let inbox = Inbox::default();
    let relay = eager(&db.store).with_subscription(walks("walks", inbox.clone())).build().unwrap();
    emit(&db.store, "a3 c1").await;
    drain(&relay).await;
    assert_eq!((inbox.steps(), db.backlogs().await), ("c1".into(), vec!["/walks 3 2".into()]));
    let pending = db.store.pending(&Selection::all(), 10).await.unwrap();
    assert_eq!(Vec::from_iter(pending.iter().map(|it| it.state)), [EntryState::Waiting; 3]);

    let dead = db.store.dead_letters(&Selection::all(), 10).await.unwrap();
    let of = |key| dead.iter().find(|it| it.key.as_deref() == Some(key)).unwrap();
    assert_eq!((of("a").attempts, of("a").last_failure.as_deref()), (1, Some("rejected")));
    let only = |entry: &Entry| Selection::all().with_id(&entry.id);
    let whole = db.store.dead_letters(&only(of("a")), 10).await.unwrap();
    assert_eq!(whole[0].payload.as_deref(), Some(r#"["a",1]"#));

    for id in [&*pending[0].id, "unknown", "nul\0"] {
        let discarded = db.store.discard(&Selection::all().with_id(id)).await.unwrap();
        assert_eq!((db.store.redrive(id).await.unwrap(), discarded), (false, 0));
    }
    assert!(db.store.redrive(&of("a").id).await.unwrap());
    drain(&relay).await;
    assert_eq!(db.store.discard(&only(of("b"))).await.unwrap(), 1);
    drain(&relay).await;
    assert_eq!((inbox.steps(), db.backlogs().await), ("c1 a1 a2 a3 b2".into(), vec![]));
}

async fn many_are_redriven_at_once_and_only_the_selected<B: Backend>(db: Db<B>) {
    db.enqueue(1100).await;
    emit_all(&db.store, (0..150).map(|key| Step(key.to_string(), 1))).await;
    let failing = || sink(async |_, _| Err("down".into()));
    let relay =
        relay_on(&db.store, failing()).with_max_attempts(1).with_clock(Clock::new().reader());
    let relay =
        relay.with_subscription(walks("one", failing())).with_subscription(walks("two", failing()));
    let relay = relay.build().unwrap();
    relay.start();
    db.until_backlogs_are(&["/events 0 1100", "/one 0 150", "/two 0 150"]).await;
    relay.stop().await;

    let to = |name| Selection::all().with_destination(name);
    assert_eq!(db.store.redrive_all(&to("one").with_service("another")).await.unwrap(), 0);
    assert_eq!(db.store.redrive_all(&to("one")).await.unwrap(), 150);
    assert_eq!(db.store.discard(&to("two")).await.unwrap(), 150);
    assert_eq!(db.store.discard(&Selection::all().with_id("row-7")).await.unwrap(), 1);
    assert_eq!(db.backlogs().await, ["/events 0 1099", "/one 150 0"]);
    assert_eq!(db.store.redrive_all(&Selection::all()).await.unwrap(), 1099);
    assert_eq!(db.backlogs().await, ["/events 1099 0", "/one 150 0"]);
}

async fn discarding_all_spares_what_dies_meanwhile<B: Backend>(db: Db<B>) {
    db.log_old_steps("", 3000, 1500).await;
    let gone = sink(async |_, _| Err(FailureClass::Rejected.for_good("gone")));
    let relay = eager(&db.store).with_subscription(walks("walks", gone)).build().unwrap();
    relay.start();
    db.until_backlogs_are(&["/walks 1500 1500"]).await;
    assert_eq!(db.store.discard(&Selection::all()).await.unwrap(), 1500);
    db.until_backlogs_are(&["/walks 0 1500"]).await;
    relay.stop().await;
}

async fn a_receiver_can_ask_for_a_later_attempt<B: Backend>(db: Db<B>) {
    emit(&db.store, "a1").await;
    let clock = Clock::new();
    let tired = sink(async |_, _| {
        Err(FailureClass::RateLimited.retry_after(std::time::Duration::MAX, "later"))
    });
    let relay = Relay::builder(db.store.clone()).with_clock(clock.reader());
    let relay = relay.with_subscription(walks("walks", tired)).build().unwrap();
    for (millis, attempts) in [(0, 1), (86_399_999, 1), (1, 2)] {
        clock.advance(millis);
        relay.drain_once().await.unwrap();
        assert_eq!(db.store.pending(&Selection::all(), 1).await.unwrap()[0].attempts, attempts);
    }
}
