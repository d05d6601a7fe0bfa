//! From layout 1, while something that knows only that layout keeps writing.

use futures_util::future::join_all;
use netscript_commands::*;
use tempfile::TempDir;

use super::database::sql_on;
use super::event_kit::*;
use super::relay_kit::{Inbox, relay_on};
use super::{Backend, Db, pause};

on_both_databases!(replicas_upgrade_at_once_beside_an_old_writer_and_a_long_reader);

async fn replicas_upgrade_at_once_beside_an_old_writer_and_a_long_reader<B: Backend>(_: Db<B>) {
    let folder = TempDir::new().unwrap();
    let url = B::create(folder.path()).await;
    let old = B::open(&url).await;
    let layout_1 = match B::IS_POSTGRES {
        true => include_str!("../../../migrations/postgres/0001_commands.sql"),
        false => include_str!("../../../migrations/sqlite/0001_commands.sql"),
    };
    sql_on(&old, layout_1).await;
    let mut written = 0;
    let mut write = async || {
        written += 1;
        let insert = format!(
            "INSERT INTO netscript_command_outbox (id, execution_id, command_name, command_version,
               destination, topic, payload_json, dedupe_key, correlation_id, available_at)
             VALUES ('{written}', 'e', 'old', 1, 'events', 't', '1', 'k', 'c', '{}')",
            Timestamp::UNIX_EPOCH
        );
        sql_on(&old, insert).await;
    };

    let mut backup = old.pool().begin().await.unwrap();
    B::lines(&mut backup, "SELECT count(*) FROM netscript_command_outbox".into()).await.unwrap();
    let replicas = join_all((0..3).map(|_| B::open(&url))).await;
    let writing = async {
        // On PostgreSQL these queue behind the upgrade, which must give way as it waits for the reader.
        for _ in 0..20 {
            write().await;
            pause(5).await;
        }
        backup.commit().await.unwrap();
    };
    let (migrated, ()) = tokio::join!(join_all(replicas.iter().map(SqlStore::migrate)), writing);
    migrated.into_iter().for_each(Result::unwrap);
    // The old release starts again, as after a rollback.
    sql_on(&old, layout_1).await;
    write().await;

    let (store, inbox) = (replicas[0].clone().with_service("shop"), Inbox::default());
    emit(&store, "a1").await;
    drain(
        &relay_on(&store, inbox.clone())
            .with_subscription(walks("walks", inbox.clone()))
            .build()
            .unwrap(),
    )
    .await;
    assert_eq!(inbox.received().len(), 22);
}
