//! Competing relays, expiry, crashes and stops.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use netscript_commands::relay::{FailureClass, RelayError};
use netscript_commands::*;

use super::bank::Gate;
use super::relay_kit::{Clock, Inbox, relay_on, sink};
use super::{Backend, Db, pause, poll_through};

on_both_databases!(
    competing_relays_publish_each_row_once,
    rows_behind_a_slow_sink_are_handed_back_when_the_lease_ends,
    a_running_sink_is_signalled_when_the_lease_ends,
    a_quick_row_is_settled_while_a_slow_one_runs,
    a_stale_worker_cannot_overwrite_the_new_owner,
    a_crash_between_publish_and_mark_redelivers_the_same_message,
    a_failed_mark_leaves_its_row_leased,
    a_stop_waits_for_its_sink_and_hands_back_the_rest,
    a_stop_at_any_await_loses_no_row_and_no_attempt,
    a_stop_after_any_message_hands_back_exactly_the_rest,
    a_drain_dropped_at_any_await_loses_no_row,
);

const DEFAULT_LEASE_MS: u64 = 60_000;

async fn competing_relays_publish_each_row_once<B: Backend>(db: Db<B>) {
    db.enqueue(300).await;
    let inbox = Inbox::default();
    let replicas = (0..4).map(|_| async {
        let relay =
            relay_on(&db.replica().await, inbox.clone()).with_batch_size(7).build().unwrap();
        while relay.drain_once().await.unwrap() > 0 {}
    });
    join_all(replicas).await;
    assert_eq!(inbox.received().len(), 300);
    assert_eq!(db.states().await, ["published|1|-"; 300]);
}

async fn rows_behind_a_slow_sink_are_handed_back_when_the_lease_ends<B: Backend>(db: Db<B>) {
    db.enqueue(3).await;
    let clock = Clock::new();
    let reader = clock.reader();
    let slow = sink(move |_, _| {
        clock.advance(DEFAULT_LEASE_MS);
        async { Ok(None) }
    });
    let relay = relay_on(&db.store, slow).with_concurrency(1).with_clock(reader).build().unwrap();
    assert_eq!((relay.drain_once().await.unwrap(), relay.lost_leases()), (0, 1));
    assert_eq!(sorted(db.states().await), ["leased|1|-", "pending|0|-", "pending|0|-"]);
}

async fn a_running_sink_is_signalled_when_the_lease_ends<B: Backend>(db: Db<B>) {
    db.enqueue(1).await;
    let stuck = sink(async |_, signal| {
        signal.cancelled().await;
        Err(FailureClass::Unavailable.into())
    });
    // The clock stands still, so that the result is recorded.
    let relay = relay_on(&db.store, stuck)
        .with_lease(Duration::from_secs(1))
        .with_clock(Clock::new().reader());
    assert_eq!(relay.build().unwrap().drain_once().await.unwrap(), 0);
    assert_eq!(db.states().await, ["pending|1|timeout"]);
}

/// Holds `row-1` at the gate, ignoring the signal, and then gives the `failure` if there is one.
fn held(gate: &Gate, failure: Option<FailureClass>) -> impl relay::Sink + use<> {
    let gate = gate.clone();
    sink(move |delivery, _| {
        let gate = gate.clone();
        async move {
            if delivery.id() == "row-1" {
                gate.reached.cancel();
                gate.opened.cancelled().await;
            }
            failure.map_or(Ok(None), |class| Err(class.into()))
        }
    })
}

async fn a_quick_row_is_settled_while_a_slow_one_runs<B: Backend>(db: Db<B>) {
    db.enqueue(2).await;
    let gate = Gate::default();
    let relay = relay_on(&db.store, held(&gate, None)).build().unwrap();
    let (published, ()) = tokio::join!(relay.drain_once(), async {
        while db.states().await != ["leased|1|-", "published|1|-"] {
            pause(5).await;
        }
        gate.opened.cancel();
    });
    assert_eq!(published.unwrap(), 2);
}

/// The stale worker's clock is behind, so only the token tells the two apart.
async fn a_stale_worker_cannot_overwrite_the_new_owner<B: Backend>(db: Db<B>) {
    db.enqueue(1).await;
    let (stale_gate, owner_gate, clock) = (Gate::default(), Gate::default(), Clock::new());
    let stale =
        relay_on(&db.store, held(&stale_gate, Some(FailureClass::Rejected))).build().unwrap();
    let owner =
        relay_on(&db.store, held(&owner_gate, None)).with_clock(clock.reader()).build().unwrap();
    clock.advance(DEFAULT_LEASE_MS);

    let stale_drain = async {
        assert_eq!((stale.drain_once().await.unwrap(), stale.lost_leases()), (0, 1));
        assert_eq!(db.states().await, ["leased|2|-"]);
        owner_gate.opened.cancel();
    };
    let owner_drain = async {
        stale_gate.reached.cancelled().await;
        assert_eq!(owner.drain_once().await.unwrap(), 1);
    };
    tokio::join!(stale_drain, owner_drain, async {
        owner_gate.reached.cancelled().await;
        stale_gate.opened.cancel();
    });
    assert_eq!(db.states().await, ["published|2|-"]);
}

async fn a_crash_between_publish_and_mark_redelivers_the_same_message<B: Backend>(db: Db<B>) {
    db.enqueue(1).await;
    let (inbox, clock) = (Inbox::default(), Clock::new());
    let receiver = inbox.clone();
    let never_returns = sink(move |delivery, signal| {
        let receiver = receiver.clone();
        async move {
            relay::Sink::publish(&receiver, &delivery, &signal).await?;
            pending().await
        }
    });
    let crashing = relay_on(&db.store, never_returns).with_clock(clock.reader()).build().unwrap();
    tokio::select! {
        result = crashing.drain_once() => panic!("{result:?}"),
        () = inbox.until_it_has(1) => {}
    }

    let next = relay_on(&db.store, inbox.clone()).with_clock(clock.reader()).build().unwrap();
    for (millis, published) in [(DEFAULT_LEASE_MS - 1, 0), (1, 1)] {
        clock.advance(millis);
        assert_eq!(next.drain_once().await.unwrap(), published);
    }
    let received = inbox.received();
    let identities: Vec<_> =
        received.iter().map(|delivery| (delivery.id(), delivery.dedupe_key())).collect();
    assert_eq!(identities, [("row-1", "key-1"); 2]);
    assert_eq!(db.states().await, ["published|2|-"]);
}

async fn a_failed_mark_leaves_its_row_leased<B: Backend>(db: Db<B>) {
    db.enqueue(1).await;
    db.sql("ALTER TABLE netscript_command_outbox ADD COLUMN unmarked text CHECK (published_at IS NULL)").await;
    let relay = relay_on(&db.store, Inbox::default()).build().unwrap();
    assert!(matches!(relay.drain_once().await, Err(RelayError::Store(_))));
    assert_eq!(db.states().await, ["leased|1|-"]);
    assert_eq!(relay.drain_once().await.unwrap(), 0);
}

async fn a_stop_waits_for_its_sink_and_hands_back_the_rest<B: Backend>(db: Db<B>) {
    db.enqueue(3).await;
    let gate = Gate::default();
    let relay = relay_on(&db.store, held(&gate, None)).with_concurrency(1).build().unwrap();
    let stopping = async {
        gate.reached.cancelled().await;
        assert!(tokio::time::timeout(Duration::from_millis(50), relay.stop()).await.is_err());
        gate.opened.cancel();
        relay.stop().await;
        assert_eq!(db.states().await, ["published|1|-", "pending|0|-", "pending|0|-"]);
    };
    let (running, queued, ()) =
        tokio::join!(biased; relay.drain_once(), relay.drain_once(), stopping);
    assert_eq!((running.unwrap(), queued.unwrap()), (1, 0));
}

async fn a_stop_at_any_await_loses_no_row_and_no_attempt<B: Backend>(db: Db<B>) {
    for waits in 0.. {
        db.sql("DELETE FROM netscript_command_outbox").await;
        db.enqueue(6).await;
        let inbox = Inbox::default();
        let relay = relay_on(&db.store, inbox.clone())
            .with_concurrency(2)
            .with_max_attempts(1)
            .build()
            .unwrap();
        let mut drain = Box::pin(relay.drain_once());
        if poll_through(waits, &mut drain).await.is_some() {
            break;
        }
        let ((), published) = tokio::join!(relay.stop(), drain);
        let sent = inbox.received().len();
        assert_eq!(published.unwrap(), sent);
        assert_stopped_after(&db, sent).await;
    }
}

async fn a_stop_after_any_message_hands_back_exactly_the_rest<B: Backend>(db: Db<B>) {
    for sent in 1..=6 {
        db.sql("DELETE FROM netscript_command_outbox").await;
        db.enqueue(6).await;
        let (gate, calls) = (Gate::default(), AtomicUsize::new(1));
        let holder = gate.clone();
        let holds_the_last = sink(move |_, signal| {
            let gate = (calls.fetch_add(1, Ordering::Relaxed) == sent).then(|| holder.clone());
            async move {
                if let Some(gate) = gate {
                    gate.reached.cancel();
                    signal.cancelled().await;
                }
                Ok(None)
            }
        });
        let relay = relay_on(&db.store, holds_the_last).with_concurrency(1).with_max_attempts(1);
        let relay = relay.build().unwrap();
        let (published, ()) = tokio::join!(relay.drain_once(), async {
            gate.reached.cancelled().await;
            relay.stop().await;
        });
        assert_eq!(published.unwrap(), sent);
        assert_stopped_after(&db, sent).await;
    }
}

async fn assert_stopped_after<B: Backend>(db: &Db<B>, sent: usize) {
    assert_eq!(
        sorted(db.states().await),
        [vec!["pending|0|-"; 6 - sent], vec!["published|1|-"; sent]].concat()
    );
}

async fn a_drain_dropped_at_any_await_loses_no_row<B: Backend>(db: Db<B>) {
    let (inbox, clock) = (Inbox::default(), Clock::new());
    let relay =
        relay_on(&db.pool_of_one().await, inbox.clone()).with_batch_size(3).with_concurrency(2);
    let relay = relay.with_clock(clock.reader()).build().unwrap();
    for waits in 0.. {
        db.sql("DELETE FROM netscript_command_outbox").await;
        db.enqueue(6).await;
        let earlier = inbox.received().len();
        let finished = poll_through(waits, relay.drain_once()).await;
        assert_eq!(inbox.running(), 0);

        // A dropped commit may hold its locks a little longer, so drain until all has arrived.
        while db.store.backlog().await.unwrap().pending() > 0 {
            clock.advance(DEFAULT_LEASE_MS);
            for drained in join_all([relay.drain_once(), relay.drain_once()]).await {
                drained.unwrap();
            }
        }
        let mut ids = sorted(
            inbox.received()[earlier..].iter().map(|delivery| delivery.id().to_owned()).collect(),
        );
        ids.dedup();
        assert_eq!(ids.len(), 6);
        if finished.is_some() {
            break;
        }
    }
    relay.stop().await;
    assert_eq!(inbox.most_at_once(), 2);
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}
