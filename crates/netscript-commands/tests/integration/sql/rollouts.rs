//! A subscription changes while relays run.

use std::time::Duration;

use netscript_commands::relay::{FailureClass, Recipient, Subscription};

use super::event_kit::*;
use super::relay_kit::{Inbox, sink};
use super::{Backend, Db, pause};

on_both_databases!(
    an_old_replica_does_not_step_over_an_added_topic,
    an_old_replica_that_restarts_does_not_take_an_added_topic_away_for_good,
    the_events_of_a_removed_topic_hold_no_key,
    a_subscription_that_is_forgotten_while_it_runs_starts_anew_and_whole,
);

async fn an_old_replica_does_not_step_over_an_added_topic<B: Backend>(db: Db<B>) {
    let inbox = Inbox::default();
    let old = eager(&db.store).with_max_attempts(10_000).with_subscription(digits(&db.store));
    let new = eager(&db.store).with_max_attempts(10_000);
    let new = new.with_subscription(walks("digits", inbox.clone()));
    let (old, new) = (old.build().unwrap(), new.build().unwrap());
    old.register().await.unwrap();
    new.register().await.unwrap();
    emit(&db.store, "a-1 a2").await;
    drain(&old).await;
    new.start();
    db.until_backlogs_are(&[]).await;
    new.stop().await;
    assert_eq!(inbox.steps(), "a-1 a2");
}

async fn an_old_replica_that_restarts_does_not_take_an_added_topic_away_for_good<B: Backend>(
    db: Db<B>,
) {
    let inbox = Inbox::default();
    let new = eager(&db.store).with_subscription(walks("digits", inbox.clone())).build().unwrap();
    drain(&new).await;
    drain(&eager(&db.store).with_subscription(digits(&db.store)).build().unwrap()).await;
    emit(&db.store, "a-1 a2").await;
    drain(&new).await;
    assert_eq!(inbox.steps(), "a-1 a2");
}

async fn the_events_of_a_removed_topic_hold_no_key<B: Backend>(db: Db<B>) {
    emit(&db.store, "a1 a-2 a-3 a4").await;
    let old = eager(&db.store).with_subscription(walks("digits", Inbox::default()));
    assert_eq!(old.build().unwrap().drain_once().await.unwrap(), 1);
    drain(&eager(&db.store).with_subscription(digits(&db.store)).build().unwrap()).await;
    assert_eq!((db.balances().await, db.backlogs().await), (vec!["a|4".into()], vec![]));
}

async fn a_subscription_that_is_forgotten_while_it_runs_starts_anew_and_whole<B: Backend>(
    db: Db<B>,
) {
    db.log_old_steps("", 11_000, 3).await;
    let gone = sink(async |_, _| Err(FailureClass::Rejected.for_good("gone")));
    let relay = eager(&db.store).with_subscription(Subscription::new("walks", gone).to::<Step>());
    let relay = relay.with_retention(Duration::MAX).build().unwrap();
    relay.start();
    let until_all_are_copied = async || {
        let position = "SELECT position FROM netscript_command_subscription";
        while db.sql(position).await != ["11000"] {
            pause(10).await;
        }
    };
    until_all_are_copied().await;
    assert!(db.store.forget(&Recipient::new("", "walks")).await.unwrap());
    until_all_are_copied().await;
    relay.stop().await;
    let rows = "SELECT count(*), count(available_at) FROM netscript_command_delivery";
    assert_eq!(db.sql(rows).await, ["11000|3"]);
}
