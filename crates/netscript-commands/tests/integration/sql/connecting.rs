//! Connection strings, schemas, poolers and TLS.

use futures_util::future::join_all;
use netscript_commands::*;
use sqlx::postgres::PgSslMode;

use super::bank::{change, credit, key};
use super::database::{CREATE_ACCOUNTS, OwnDatabase, TlsPostgres, sql_on};
use super::relay_kit::{Inbox, relay_on};
use crate::support::{tls_file, variable};

type Db = super::Db<sqlx::Postgres>;

fn problem(text: &str) -> String {
    let error = PostgresStore::connect_options(text).unwrap_err();
    assert!(!format!("{error} {error:?}").contains("hunter"), "{error:?}");
    error.to_string()
}

#[test]
fn a_bad_connection_string_is_explained_without_its_values() {
    for (text, expected) in [
        ("postgres://a:hunter@db/d?ssl=hunter&schema=hunter", "unknown keys: `ssl`, `schema`."),
        ("postgres://db/d?password=a&hunter", "unknown keys: (not shown)"),
        ("postgres://db/d?sslmode=hunter", "invalid value for `sslmode`"),
        ("postgres://db/d?max_connections=0", "invalid value for `max_connections`"),
        ("postgres://a:hunter/2@db/d", "not a valid URL"),
        ("mysql://a:hunter@db/d", "must start with postgres://"),
        ("", "name a `Host`"),
        ("Host=db;Target Session Attributes=hunter;Ssl=a", "`Target Session Attributes`, `Ssl`"),
        ("Host=db;Password=a;hunter;Port=1", "not key=value"),
        ("Host=db;Password='hunter", "quote out of place"),
        ("Host=db;Password='a'hunter", "quote out of place"),
        ("Host=db;Port=hunter", "invalid value for `port`"),
        ("Host=a,b", "several hosts"),
    ] {
        assert!(problem(text).contains(expected), "{text}: {}", problem(text));
    }
}

#[test]
fn keys_and_values_are_read_as_npgsql_reads_them() {
    let read = |text| PostgresStore::connect_options(text).unwrap();
    for (text, expected) in [
        ("Host=db;Port=1;Database=shop;Username=app;Password=a:b@c", ("db", 1, "shop", "app")),
        (" SERVER = db ; port=1;; DB='a;''b' ;User ID = \"x\"\"=\";\n", ("db", 1, "a;'b", "x\"=")),
        (
            "Host=db:2;Port=1;Database=a;Database=b&c%20;uid=app;Pooling=true",
            ("db", 2, "b&c%20", "app"),
        ),
        ("Host=[::1]:2;Database=shop;User Name=app", ("[::1]", 2, "shop", "app")),
        ("Host=::1;Port=1;Database=shop;Username=app;Password=", ("::1", 1, "shop", "app")),
    ] {
        let options = read(text);
        let (host, database) = (options.get_host(), options.get_database().unwrap());
        assert_eq!((host, options.get_port(), database, options.get_username()), expected);
    }
    assert!(matches!(read("Host=db;SSL Mode=Require").get_ssl_mode(), PgSslMode::Require));
    assert!(matches!(read("Host=db;SslMode=VerifyCA").get_ssl_mode(), PgSslMode::VerifyCa));
    assert!(matches!(read("Host=db;sslmode=VerifyFull").get_ssl_mode(), PgSslMode::VerifyFull));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn a_second_schema_on_the_search_path_gets_its_own_indexes() {
    let database = OwnDatabase::create("TEST_POSTGRES_URL").await;
    let public = PostgresStore::connect(&database.at("TEST_POSTGRES_URL")).await.unwrap();
    public.migrate_with(&["CREATE SCHEMA billing"]).await.unwrap();
    let billing = format!(
        "Host=127.0.0.1;Port={};Database={};Username=postgres;Search Path=billing, public;Maximum Pool Size=3",
        public.pool().connect_options().get_port(),
        database.name
    );
    let billing = PostgresStore::connect(&billing).await.unwrap();
    assert_eq!(billing.pool().options().get_max_connections(), 3);

    let indexes = "SELECT schemaname, count(*) FROM pg_indexes
                   WHERE indexname LIKE 'command_outbox_%' GROUP BY 1 ORDER BY 1";
    billing.migrate().await.unwrap();
    assert_eq!(sql_on(&public, indexes).await, ["billing|4", "public|4"]);

    // As version 0.1.0 left it.
    let drop = "DROP INDEX command_outbox_due, command_outbox_pending, command_outbox_terminal,
                  command_outbox_destination";
    sql_on(&billing, drop).await;
    assert_eq!(sql_on(&public, indexes).await, ["public|4"]);
    billing.migrate().await.unwrap();
    assert_eq!(sql_on(&public, indexes).await, ["billing|4", "public|4"]);
}

#[tokio::test]
#[ignore = "needs PgBouncer: use scripts/with-servers"]
async fn replicas_share_a_pooler_and_leave_nothing_on_its_sessions() {
    let url = OwnDatabase::create("TEST_POSTGRES_URL").await.at("TEST_PGBOUNCER_URL");
    let inbox = Inbox::default();
    let replicas = join_all((0..3).map(async |replica| {
        let store = PostgresStore::connect(&url).await.unwrap();
        store.migrate_with(&[CREATE_ACCOUNTS]).await.unwrap();
        let commands = (0..100).map(|n| credit(&store, key(n), change(format!("{replica}-{n}"))));
        for result in join_all(commands).await {
            result.unwrap();
        }
        let relay = relay_on(&store, inbox.clone()).build().unwrap();
        while relay.drain_once().await.unwrap() > 0 {}
        store
    }))
    .await;
    assert_eq!(inbox.received().len(), 300);
    assert!(credit(&replicas[1], key(0), change("0-0")).await.unwrap().is_replayed());

    // The pooler itself sets the five that it tracks.
    let leftovers = "SELECT name FROM pg_settings, pg_sleep(0.2) WHERE source = 'session'
          AND name NOT IN ('DateStyle', 'TimeZone', 'client_encoding', 'application_name', 'standard_conforming_strings')
        UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    let sessions = join_all((0..20).map(|_| sql_on(&replicas[0], leftovers))).await;
    assert_eq!(sessions.concat(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs PgBouncer: use scripts/with-servers"]
async fn an_old_pooler_is_refused_with_what_to_set() {
    // The second time, its sessions still hold the statements of the first.
    for _ in 0..2 {
        let error = PostgresStore::connect(&variable("TEST_OLD_PGBOUNCER_URL")).await.unwrap_err();
        assert!(error.to_string().contains("`max_prepared_statements = 200`"), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL 14 or later: use scripts/with-servers"]
async fn the_server_ends_the_statement_of_a_dropped_command() {
    let db = Db::new().await;
    let then = &["SET LOCAL statement_timeout = 0", "SELECT pg_sleep(600)"];
    let until_sleepers = async |count| {
        let sleepers = "SELECT count(*) FROM pg_stat_activity
            WHERE application_name = current_setting('application_name') AND wait_event = 'PgSleep'";
        while db.number(sleepers).await != count {
            super::pause(10).await;
        }
    };
    tokio::select! {
        result = credit(&db.store, key(0), super::bank::Change { then, ..change("a") }) => panic!("{result:?}"),
        () = until_sleepers(1) => {}
    }
    crate::support::soon(until_sleepers(0)).await;
}

#[cfg(feature = "postgres-tls")]
#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn tls_verifies_as_much_as_its_mode_asks() {
    let _server = TlsPostgres::reserve();
    let (by_name, ca) = (variable("TEST_TLS_POSTGRES_URL"), tls_file("ca.pem"));
    let by_address = by_name.replace("localhost", "127.0.0.1");
    let port = PostgresStore::connect_options(&by_name).unwrap().get_port();
    for (text, expected) in [
        (by_name.clone(), "t"),
        (format!("{by_name}?sslmode=require"), "t"),
        (format!("{by_name}?sslmode=verify-full&sslrootcert={ca}"), "t"),
        (format!("{by_address}?sslmode=verify-ca&sslrootcert={ca}"), "t"),
        (
            format!(
                "Host=localhost:{port};User ID=postgres;SSL Mode=VerifyFull;Root Certificate={ca}"
            ),
            "t",
        ),
        (format!("{by_address}?sslmode=verify-full&sslrootcert={ca}"), "not valid for name"),
        (format!("{by_name}?sslmode=verify-full"), "UnknownIssuer"),
        (format!("{}?sslmode=require", variable("TEST_POSTGRES_URL")), "does not support TLS"),
    ] {
        match PostgresStore::connect(&text).await {
            Ok(store) => {
                let encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
                assert_eq!(sql_on(&store, encrypted).await, [expected], "{text}");
            }
            Err(error) => {
                assert!(expected != "t" && error.to_string().contains(expected), "{text}: {error}")
            }
        }
    }
}
