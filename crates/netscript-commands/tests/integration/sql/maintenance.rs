use std::time::Duration;

use netscript_commands::*;

use super::bank::{change, credit, key};
use super::relay_kit::{Inbox, relay_on};
use super::{Backend, Db, pause};

on_both_databases!(
    the_backlog_counts_pending_and_terminal_rows,
    pruning_takes_old_settled_rows_a_page_at_a_time,
    a_pruned_key_executes_again,
    pruning_runs_beside_commands_and_the_relay,
);

const LONG_AGO: &str = "'2000-01-01T00:00:00.000Z'";
const HOUR: Duration = Duration::from_secs(3600);

async fn the_backlog_counts_pending_and_terminal_rows<B: Backend>(db: Db<B>) {
    assert_eq!(db.store.backlog().await.unwrap(), Backlog::new(0, 0, None));
    db.enqueue(4).await;
    db.set(1, &format!("published_at = {LONG_AGO}")).await;
    db.set(2, &format!("terminal_at = {LONG_AGO}")).await;
    for row in [3, 4] {
        db.set(row, "available_at = '9999-01-01T00:00:00.000Z'").await;
    }
    assert_eq!(db.store.backlog().await.unwrap(), Backlog::new(2, 1, None));

    db.set(3, &format!("available_at = '{}'", Timestamp::now().checked_sub(HOUR).unwrap())).await;
    let age = db.store.backlog().await.unwrap().oldest_due_age().unwrap();
    assert!((HOUR..2 * HOUR).contains(&age), "{age:?}");
}

async fn pruning_takes_old_settled_rows_a_page_at_a_time<B: Backend>(db: Db<B>) {
    db.enqueue(254).await;
    db.sql(format!("UPDATE netscript_command_outbox SET published_at = {LONG_AGO}")).await;
    db.set(96, "published_at = NULL").await;
    db.set(97, &format!("published_at = NULL, terminal_at = {LONG_AGO}")).await;
    db.set(
        98,
        &format!("published_at = '{}'", Timestamp::now().checked_sub(6 * 24 * HOUR).unwrap()),
    )
    .await;
    db.set(99, &format!("claim_token = 't', claim_until = {LONG_AGO}")).await;

    assert_eq!(db.store.prune(Prune::published().older_than(Duration::MAX)).await.unwrap(), 0);
    let first = db.store.prune_page(Prune::published()).await.unwrap();
    assert_eq!(first.deleted(), 100);
    assert_eq!(db.store.prune(first.next_page().unwrap()).await.unwrap(), 150);
    assert_eq!(db.states().await, ["pending|0|-", "terminal|0|-", "published|0|-", "leased|0|-"]);
    assert_eq!(db.store.prune(Prune::published_and_terminal()).await.unwrap(), 1);
    assert_eq!(db.states().await, ["pending|0|-", "published|0|-", "leased|0|-"]);
}

async fn a_pruned_key_executes_again<B: Backend>(db: Db<B>) {
    for account in ["old", "new"] {
        credit(&db.store, key(1), change(account)).await.unwrap();
    }
    db.sql(format!(
        "UPDATE netscript_command_receipt SET completed_at = {LONG_AGO} WHERE scope = 'old'"
    ))
    .await;
    assert_eq!(db.store.prune(Prune::receipts(HOUR)).await.unwrap(), 1);
    assert!(credit(&db.store, key(1), change("new")).await.unwrap().is_replayed());
    assert!(!credit(&db.store, key(1), change("old")).await.unwrap().is_replayed());
    assert_eq!(db.totals().await, "3|2|3|3");
}

async fn pruning_runs_beside_commands_and_the_relay<B: Backend>(db: Db<B>) {
    let inbox = Inbox::default();
    let relay = relay_on(&db.store, inbox.clone()).build().unwrap();
    relay.start();
    let commands = async {
        for number in 0..100 {
            credit(&db.store, key(number), change("a")).await.unwrap();
        }
    };
    let pruning = async |prune: Prune| {
        let (replica, mut deleted) = (db.replica().await, 0);
        while deleted < 100 {
            deleted += replica.prune(prune.clone().older_than(Duration::ZERO)).await.unwrap();
            pause(2).await;
        }
    };
    tokio::join!(
        commands,
        pruning(Prune::published_and_terminal()),
        pruning(Prune::receipts(HOUR))
    );
    relay.stop().await;
    assert_eq!((db.totals().await.as_str(), inbox.received().len()), ("100|0|100|0", 100));
}
