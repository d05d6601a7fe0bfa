//! `netscript outbox`, on SQLite. The interop tests run it on PostgreSQL too.

use netscript_service::commands::SqliteStore;
use netscript_service::sqlx;

use crate::support::{Folder, assert_has};

const ROWS: &str = r#"
    INSERT INTO netscript_command_outbox (id, service, destination, terminal_at, topic, payload_json,
      execution_id, command_name, command_version, dedupe_key, correlation_id, available_at)
    SELECT *, 'e', 'c', 1, 'k', 'request-1', '2000-01-01T00:00:00.000Z' FROM (VALUES
      ('one', 'shop', 'mail', '2000-01-02T00:00:00.000Z', 'two' || char(10, 27) || 'lines', '{"a":1}'),
      ('two', 'shop', 'mail', '2000-01-02T00:00:00.000Z', 'sent', '2'),
      ('three', 'bank', 'mail', '2000-01-02T00:00:00.000Z', 'sent', '3'),
      ('four', '', 'jobs', NULL, 'sent', '4'));
    INSERT INTO netscript_command_subscription VALUES ('shop', 'retired', '{"sent":0}', 0)"#;

async fn folder() -> Folder {
    let folder = Folder::empty();
    let store =
        SqliteStore::connect(&format!("sqlite:{}", folder.path("a.db").display())).await.unwrap();
    store.migrate().await.unwrap();
    sqlx::raw_sql(ROWS).execute(store.pool()).await.unwrap();
    store.close().await;
    folder
}

fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[tokio::test]
async fn it_lists_shows_redrives_and_discards() {
    let folder = folder().await;
    let run =
        |arguments: &str| folder.run(format!("outbox --database sqlite:a.db {arguments}").trim());
    let status = words(&run("").succeeds());
    assert!(status[1].starts_with("- jobs 1 0 "), "{status:?}");
    assert_eq!(status[2..], ["bank mail 0 1 -", "shop mail 0 2 -", "shop retired 0 0 -"]);

    assert_eq!(words(&run("list").succeeds()).len(), 5);
    let dead = words(&run("list --dead --service shop --limit 1").succeeds());
    assert_eq!(dead[1..], [r"one shop mail two\n\u{1b}lines - dead 2000-01-02T00:00:00.000Z 0 -"]);
    assert_has(&run("show one").succeeds(), r#"PAYLOAD      {"a":1}"#);

    run("redrive one four").fails_with("not a dead letter: four");
    assert_eq!(run("redrive --all --service shop").succeeds(), "1 redriven\n");
    assert_eq!(run("discard three").succeeds(), "1 discarded\n");
    run("forget --service shop --destination retired").succeeds();
    let status = words(&run("status --destination mail").succeeds());
    assert!(status.len() == 2 && status[1].starts_with("shop mail 2 0 "), "{status:?}");
}

#[tokio::test]
async fn mistakes_are_named() {
    let (empty, folder) = (Folder::empty(), folder().await);
    empty.refuses("outbox list", "--database or DATABASE_URL");
    empty.refuses("outbox list --database sqlite:typo.db", "cannot open the database");
    empty.refuses("outbox list --database sqlite::memory:", "migrated the database?");
    for (arguments, message) in [
        ("redrive", "required"),
        ("show five", "nothing with the id five"),
        ("forget --destination retired", "both --service and --destination"),
        ("forget --service shop --destination typo", "no such subscription"),
    ] {
        folder.run(&format!("outbox {arguments} --database sqlite:a.db")).fails_with(message);
    }
}
