//! Nothing slow holds up anything else.

use std::time::Duration;

use futures_util::future::join_all;
use netscript_commands::relay::{FailureClass, Sink};
use netscript_commands::*;

use super::bank::{change, credit};
use super::event_kit::*;
use super::relay_kit::{Clock, Inbox, relay_on, sink};
use super::{Backend, Db, pause};
use crate::support::keyless;

on_both_databases!(
    a_hung_receiver_holds_up_no_other_destination,
    a_slow_message_holds_only_its_slot,
    rows_that_find_no_slot_are_handed_back_for_other_replicas,
    the_relay_keeps_up_with_a_flood_of_commands,
    results_that_meet_an_outage_do_not_wait_out_their_lease,
);

/// Hangs on the ids that `hangs` picks, and passes the others on.
fn hanging(inbox: &Inbox, hangs: fn(&str) -> bool) -> impl Sink + use<> {
    let inbox = inbox.clone();
    sink(move |delivery, signal| {
        let inbox = inbox.clone();
        async move {
            if hangs(delivery.id()) {
                signal.cancelled().await;
                return Err(FailureClass::Timeout.into());
            }
            inbox.publish(&delivery, &signal).await
        }
    })
}

async fn a_hung_receiver_holds_up_no_other_destination<B: Backend>(db: Db<B>) {
    db.enqueue(300).await;
    db.sql("UPDATE netscript_command_outbox SET destination = 'hung' WHERE length(id) < 7").await;
    let inbox = Inbox::default();
    let relay = relay_on(&db.store, inbox.clone()).with_sink("hung", hanging(&inbox, |_| true));
    let relay = relay.build().unwrap();
    relay.start();
    db.until_backlogs_are(&["/hung 99 0"]).await;
    relay.stop().await;
    assert_eq!(inbox.received().len(), 201);
}

async fn a_slow_message_holds_only_its_slot<B: Backend>(db: Db<B>) {
    db.enqueue(500).await;
    let inbox = Inbox::default();
    let one_in_fifty = hanging(&inbox, |id| {
        id.strip_prefix("row-").is_some_and(|number| number.parse::<u32>().unwrap() % 50 == 0)
    });
    let relay = relay_on(&db.store, one_in_fifty).build().unwrap();
    relay.start();
    db.until_backlogs_are(&["/events 10 0"]).await;
    credit(&db.store, keyless(), change("a")).await.unwrap();
    inbox.until_it_has(491).await;
    relay.stop().await;
    assert_eq!(db.number("SELECT sum(attempt_count) FROM netscript_command_outbox").await, 491);
}

async fn rows_that_find_no_slot_are_handed_back_for_other_replicas<B: Backend>(db: Db<B>) {
    db.enqueue(5).await;
    let stuck = relay_on(&db.store, hanging(&Inbox::default(), |_| true)).with_concurrency(1);
    let stuck = stuck.with_lease(Duration::from_secs(9)).build().unwrap();
    stuck.start();
    for leased in [5, 1] {
        while db.number("SELECT count(claim_token) FROM netscript_command_outbox").await != leased {
            pause(10).await;
        }
    }
    assert_eq!(db.number("SELECT sum(attempt_count) FROM netscript_command_outbox").await, 1);
    stuck.stop().await;
}

async fn the_relay_keeps_up_with_a_flood_of_commands<B: Backend>(db: Db<B>) {
    const WRITERS: usize = 64;
    const ROUNDS: usize = 10;
    let inbox = Inbox::default();
    let counter = Consumer::new("counter", db.store.clone()).on(append::<B>);
    let relay = relay_on(&db.store, inbox.clone()).with_subscription(counter).build().unwrap();
    relay.start();
    join_all((0..WRITERS).map(async |writer| {
        for _ in 0..ROUNDS {
            credit(&db.store, keyless(), change(writer)).await.unwrap();
            emit_all(&db.store, [Step(format!("key-{writer}"), 1)]).await;
        }
    }))
    .await;
    let delivered = inbox.received().len();
    let consumed = db.number("SELECT count(*) FROM netscript_command_receipt").await;
    relay.stop().await;
    // The last round is still on its way. A starved relay has delivered a few in a hundred.
    assert!(delivered.min(consumed) >= WRITERS * ROUNDS / 2, "{delivered} and {consumed}");
}

async fn results_that_meet_an_outage_do_not_wait_out_their_lease<B: Backend>(db: Db<B>) {
    db.enqueue(1).await;
    emit(&db.store, "a1 a2").await;
    let (inbox, is_down) = (Inbox::default(), Signal::new());
    let slow = || {
        let (inbox, is_down) = (inbox.clone(), is_down.clone());
        sink(move |delivery, signal| {
            let (inbox, is_down) = (inbox.clone(), is_down.clone());
            async move {
                let published = inbox.publish(&delivery, &signal).await;
                is_down.cancelled().await;
                published
            }
        })
    };
    // On this clock, no lease ever ends.
    let relay = eager(&db.store).with_clock(Clock::new().reader()).with_sink("events", slow());
    let relay = relay.with_subscription(walks("walks", slow())).build().unwrap();
    relay.start();
    inbox.until_it_has(2).await;

    let rename = async |from: &str, to: &str| {
        for table in ["outbox", "delivery"] {
            db.sql(format!("ALTER TABLE {from}_{table} RENAME TO {to}_{table}")).await;
        }
    };
    rename("netscript_command", "away").await;
    is_down.cancel();
    pause(200).await;
    rename("away", "netscript_command").await;
    db.until_backlogs_are(&[]).await;
    relay.stop().await;
    assert_eq!((inbox.received().len(), relay.lost_leases()), (3, 0));
}
