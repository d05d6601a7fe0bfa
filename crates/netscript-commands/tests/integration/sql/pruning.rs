//! Old events go once nobody needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use netscript_commands::relay::{OutboxStore, Recipient, Relay};
use netscript_commands::*;
use sqlx::pool::PoolOptions;

use super::event_kit::*;
use super::relay_kit::Inbox;
use super::{Backend, Db, pause};
use crate::support::keyed;

on_both_databases!(
    events_are_pruned_once_every_subscription_has_them,
    a_running_relay_prunes_what_it_delivered_and_no_receipt,
    a_relay_does_not_read_the_old_events_that_stay_again_and_again,
    a_relay_prunes_nothing_from_under_its_new_subscriptions,
);

async fn events_are_pruned_once_every_subscription_has_them<B: Backend>(db: Db<B>) {
    let relay =
        |name| eager(&db.store).with_subscription(walks(name, Inbox::default())).build().unwrap();
    let (busy, retired) = (relay("busy"), relay("retired"));
    emit_all(&db.store, (0..150).map(|number| Step("-".into(), number))).await;
    drain(&retired).await;
    emit(&db.store, "a1 a2").await;
    drain(&busy).await;

    pause(5).await;
    let prune = async || db.store.prune(Prune::events().older_than(Duration::ZERO)).await.unwrap();
    assert_eq!(db.store.prune(Prune::events()).await.unwrap(), 0);
    assert_eq!((prune().await, prune().await), (150, 0));

    assert_eq!(retired.drain_once().await.unwrap(), 1);
    assert_eq!(db.backlogs().await, ["/retired 1 0"]);
    emit(&db.store, "a3").await;
    drain(&busy).await;
    for was_there in [true, false] {
        assert_eq!(db.store.forget(&Recipient::new("", "retired")).await.unwrap(), was_there);
    }
    pause(5).await;
    assert_eq!((prune().await, db.store.backlogs().await.unwrap().len()), (3, 1));
}

async fn a_running_relay_prunes_what_it_delivered_and_no_receipt<B: Backend>(db: Db<B>) {
    const LONG_AGO: &str = "'2000-01-01T00:00:00.000Z'";
    Executor::new(db.store.clone())
        .execute(&Walk, keyed(), vec![Step("a".into(), 1)])
        .await
        .unwrap();
    db.enqueue(1200).await;
    db.sql(format!(
        "UPDATE netscript_command_event SET occurred_at = {LONG_AGO};
         UPDATE netscript_command_receipt SET completed_at = {LONG_AGO};
         UPDATE netscript_command_outbox SET published_at = {LONG_AGO}"
    ))
    .await;
    emit(&db.store, "a2").await;
    db.set(1, &format!("published_at = NULL, terminal_at = {LONG_AGO}")).await;
    db.set(2, &format!("published_at = '{}'", Timestamp::now())).await;
    db.set(3, "service = 'another'").await;
    db.set(4, "destination = 'unknown'").await;

    let store = db.store.clone().with_service("shop");
    let relay = Relay::builder(store).with_sink("events", Inbox::default()).build().unwrap();
    relay.start();
    while db.number("SELECT count(*) FROM netscript_command_event").await > 1 {
        pause(10).await;
    }
    relay.stop().await;
    assert_eq!(db.sql("SELECT payload_json FROM netscript_command_event").await, [r#"["a",2]"#]);
    assert_eq!(db.totals().await, "0|1|0|4");
}

async fn a_relay_does_not_read_the_old_events_that_stay_again_and_again<B: Backend>(db: Db<B>) {
    let uses = Arc::new(AtomicUsize::new(0));
    let counted = uses.clone();
    let pool = PoolOptions::<B>::new().max_connections(1).before_acquire(move |_, _| {
        counted.fetch_add(1, Ordering::Relaxed);
        Box::pin(async { Ok(true) })
    });
    let shop = SqlStore::new(pool.connect(&db.url).await.unwrap()).with_service("shop");
    let retired = eager(&shop).with_subscription(walks("retired", Inbox::default()));
    retired.build().unwrap().register().await.unwrap();
    db.log_old_steps("bank", 8000, 1).await;
    db.log_old_steps("shop", 8000, 1).await;

    let tidy = async || {
        shop.tidy(None, &[], Timestamp::now()).await.unwrap();
        uses.swap(0, Ordering::Relaxed)
    };
    let (first, second) = (tidy().await, tidy().await);
    assert!(first > 8 && second < 8, "{first} and {second}");

    shop.forget(&Recipient::new("shop", "retired")).await.unwrap();
    tidy().await;
    let left = "SELECT service, count(*) FROM netscript_command_event GROUP BY service";
    assert_eq!(db.sql(left).await, ["bank|8000"]);
}

async fn a_relay_prunes_nothing_from_under_its_new_subscriptions<B: Backend>(db: Db<B>) {
    db.log_old_steps("", 2, 1).await;
    // For as long as this index is there, no subscription can be registered.
    db.sql(
        "INSERT INTO netscript_command_subscription VALUES ('', 'other', '[]', NULL);
         CREATE UNIQUE INDEX just_one ON netscript_command_subscription (service)",
    )
    .await;
    let inbox = Inbox::default();
    let relay = eager(&db.store).with_subscription(walks("walks", inbox.clone())).build().unwrap();
    relay.start();
    pause(200).await;
    assert_eq!(db.number("SELECT count(*) FROM netscript_command_event").await, 2);
    db.sql("DROP INDEX just_one").await;
    inbox.until_it_has(2).await;
    relay.stop().await;
}
