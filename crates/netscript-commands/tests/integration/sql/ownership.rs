//! Services that share a database.

use netscript_commands::relay::Relay;
use netscript_commands::*;

use super::bank::{change, credit};
use super::event_kit::*;
use super::relay_kit::{Inbox, relay_on};
use super::{Backend, Db};
use crate::support::keyless;

on_both_databases!(
    a_relay_takes_its_own_rows_and_those_without_an_owner,
    a_relay_outside_any_service_stands_in_for_those_without_one,
    a_job_beside_a_service_writes_that_services_rows,
    services_share_neither_events_nor_inboxes,
);

async fn post<B: Backend>(store: &SqlStore<B>, service: &str) {
    let memo = super::bank::Change { memo: service.into(), ..change("a") };
    credit(store, keyless().with_service(service), memo).await.unwrap();
}

fn relay_of<B: Backend>(store: &SqlStore<B>, service: &str, inbox: &Inbox) -> Relay<SqlStore<B>> {
    let relay = relay_on(store, inbox.clone()).build().unwrap();
    relay.join_service(service);
    relay
}

fn payloads(inbox: &Inbox) -> Vec<String> {
    let mut payloads = Vec::from_iter(inbox.received().iter().map(|it| it.payload().to_string()));
    payloads.sort();
    payloads
}

async fn a_relay_takes_its_own_rows_and_those_without_an_owner<B: Backend>(db: Db<B>) {
    db.enqueue(2).await;
    db.set(2, "destination = 'typescript-worker'").await;
    for service in ["shop", "bank", "shop"] {
        post(&db.store, service).await;
    }
    let inbox = Inbox::default();
    drain(&relay_of(&db.store, "shop", &inbox)).await;
    assert_eq!(payloads(&inbox), [r#""shop""#, r#""shop""#, "[1]"]);
    assert_eq!(db.backlogs().await, ["/typescript-worker 1 0", "bank/events 1 0"]);
    let attempts =
        "SELECT sum(attempt_count) FROM netscript_command_outbox WHERE published_at IS NULL";
    assert_eq!(db.number(attempts).await, 0);
}

async fn a_relay_outside_any_service_stands_in_for_those_without_one<B: Backend>(db: Db<B>) {
    drain(&relay_of(&db.replica().await, "bank", &Inbox::default())).await;
    for service in ["shop", "bank", "zoo"] {
        post(&db.store, service).await;
    }
    let (stand_in, worker) = (Inbox::default(), Inbox::default());
    drain(&relay_on(&db.store, stand_in.clone()).build().unwrap()).await;
    assert_eq!(payloads(&stand_in), [r#""shop""#, r#""zoo""#]);

    post(&db.store, "shop").await;
    drain(&relay_of(&db.store.clone().with_service("bank"), "bank-worker", &worker)).await;
    assert_eq!(
        (payloads(&worker), db.backlogs().await),
        (vec![r#""bank""#.into()], vec!["shop/events 1 0".into()])
    );
}

async fn a_job_beside_a_service_writes_that_services_rows<B: Backend>(db: Db<B>) {
    for (service, expected) in
        [("shop", &["shop/events 1 0"][..]), ("bank", &["/events 1 0", "shop/events 1 0"])]
    {
        relay_of(&db.store, service, &Inbox::default());
        credit(&db.store, keyless(), change("a")).await.unwrap();
        assert_eq!(db.backlogs().await, expected);
    }
}

async fn services_share_neither_events_nor_inboxes<B: Backend>(db: Db<B>) {
    let [shop, bank] = ["shop", "bank"].map(|name| db.store.clone().with_service(name));
    emit(&shop, "s1").await;
    emit(&bank, "b2").await;
    emit(&db.store, "n3").await;
    for (store, balances) in [(shop, &["n|3", "s|1"][..]), (bank, &["b|2", "n|33", "s|1"])] {
        drain(&eager(&store).with_subscription(digits(&store)).build().unwrap()).await;
        assert_eq!(db.balances().await, balances);
    }
}
