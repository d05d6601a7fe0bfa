use futures_util::future::join_all;
use sqlx::SqlStr;
use sqlx::migrate::{Migrate, MigrateError, Migration, MigrationType, Migrator};

use super::{Backend, Db};

on_both_databases!(
    replicas_that_start_at_once_apply_each_migration_once,
    a_failed_migration_leaves_nothing_and_keeps_those_before_it,
    a_migration_can_run_outside_a_transaction,
    a_file_that_was_empty_at_one_start_is_applied_once_it_is_written,
);

const CREATE: &str = "CREATE TABLE tag (name text)";
const FILL: &str = "INSERT INTO tag VALUES ('first')";

fn migrator(scripts: &[&'static str]) -> Migrator {
    let migrations = scripts.iter().zip(1..).map(|(sql, version)| {
        let no_tx = sql.starts_with("-- no-transaction");
        Migration::new(
            version,
            "test".into(),
            MigrationType::Simple,
            SqlStr::from_static(sql),
            no_tx,
        )
    });
    Migrator::with_migrations(migrations.collect())
}

async fn replicas_that_start_at_once_apply_each_migration_once<B>(db: Db<B>)
where
    B: Backend<Connection: Migrate>,
{
    db.sql("DROP TABLE netscript_command_audit").await;
    let replicas = join_all((0..4).map(|_| db.replica())).await;
    let starts = replicas.into_iter().map(|replica| {
        tokio::spawn(async move { replica.run_migrations(&migrator(&[CREATE, FILL])).await })
    });
    join_all(starts).await.into_iter().for_each(|start| start.unwrap().unwrap());

    let later = migrator(&[CREATE, FILL, "ALTER TABLE tag ADD colour text"]);
    for _ in 0..2 {
        db.store.run_migrations(&later).await.unwrap();
    }
    assert_eq!(db.sql("SELECT name, colour FROM tag").await, ["first|-"]);
    assert_eq!(db.totals().await, "0|0|0|0");
}

async fn a_failed_migration_leaves_nothing_and_keeps_those_before_it<B>(db: Db<B>)
where
    B: Backend<Connection: Migrate>,
{
    let broken = migrator(&[CREATE, "INSERT INTO tag VALUES ('half'); SELECT * FROM missing"]);
    let error = db.store.run_migrations(&broken).await.unwrap_err();
    assert!(matches!(error, MigrateError::ExecuteMigration(_, 2)), "{error}");
    assert_eq!(db.number("SELECT count(*) FROM tag").await, 0);

    db.replica().await.run_migrations(&migrator(&[CREATE, FILL])).await.unwrap();
    assert_eq!(db.sql("SELECT name FROM tag").await, ["first"]);

    let error = db.store.run_migrations(&migrator(&[CREATE, "SELECT 1"])).await.unwrap_err();
    assert!(matches!(error, MigrateError::VersionMismatch(2)), "{error}");
}

async fn a_migration_can_run_outside_a_transaction<B: Backend<Connection: Migrate>>(db: Db<B>) {
    let vacuum =
        if B::IS_POSTGRES { "-- no-transaction\nVACUUM tag" } else { "-- no-transaction\nVACUUM" };
    db.store.run_migrations(&migrator(&[CREATE, vacuum, FILL])).await.unwrap();
    assert_eq!(db.number("SELECT count(*) FROM _sqlx_migrations").await, 3);
}

async fn a_file_that_was_empty_at_one_start_is_applied_once_it_is_written<B>(db: Db<B>)
where
    B: Backend<Connection: Migrate>,
{
    for unwritten in ["", " \r\n", "-- Add migration script here\n"] {
        db.store.run_migrations(&migrator(&[CREATE, unwritten])).await.unwrap();
    }
    let written = "-- The first tag\nINSERT INTO tag VALUES ('first')";
    db.store.run_migrations(&migrator(&[CREATE, written])).await.unwrap();
    assert_eq!(db.sql("SELECT name FROM tag").await, ["first"]);

    // One that stays empty holds up no other.
    db.store.run_migrations(&migrator(&[CREATE, written, "", FILL])).await.unwrap();
    assert_eq!(db.number("SELECT count(*) FROM _sqlx_migrations").await, 4);
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PgBouncer: use scripts/with-servers"]
async fn behind_a_pooler_no_lock_is_left_even_by_a_failure() {
    use super::database::{OwnDatabase, sql_on};

    let url = OwnDatabase::create("TEST_POSTGRES_URL").await.at("TEST_PGBOUNCER_URL");
    let replicas = join_all((0..4).map(|_| sqlx::Postgres::open(&url))).await;
    let (broken, mended) = (migrator(&[CREATE, "SELEKT"]), migrator(&[CREATE, FILL]));
    for (migrator, succeeds) in [(broken, false), (mended, true)] {
        let starts = join_all(replicas.iter().map(|replica| replica.run_migrations(&migrator)));
        assert!(crate::support::soon(starts).await.iter().all(|it| it.is_ok() == succeeds));
    }
    assert_eq!(sql_on(&replicas[0], "SELECT name FROM tag").await, ["first"]);
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: use scripts/with-servers"]
async fn replicas_that_wait_do_not_deadlock_with_an_index_that_is_built_concurrently() {
    use super::database::{OwnDatabase, sql_on};

    // Slow enough that the others wait by the time that the build looks for older queries.
    const SLOW: &str = "CREATE FUNCTION slow(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.5); RETURN $1; END'";
    const INDEX: &str = "-- no-transaction\nCREATE INDEX CONCURRENTLY by_name ON tag (slow(name))";
    let url = OwnDatabase::create("TEST_POSTGRES_URL").await.at("TEST_POSTGRES_URL");
    let replicas = join_all((0..3).map(|_| sqlx::Postgres::open(&url))).await;
    let migrator = migrator(&[CREATE, FILL, SLOW, INDEX, "ALTER TABLE tag ADD colour text"]);
    let starts = join_all(replicas.iter().map(|replica| replica.run_migrations(&migrator)));
    starts.await.into_iter().for_each(Result::unwrap);
    let valid = "SELECT indisvalid::text FROM pg_index WHERE indexrelid = 'by_name'::regclass";
    assert_eq!(sql_on(&replicas[0], valid).await, ["true"]);
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn a_replica_outwaits_a_migration_that_is_longer_than_a_command_may_be() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite:{}", folder.path().join("shop.db").display());
    let (first, second) = (sqlx::Sqlite::open(&url).await, sqlx::Sqlite::open(&url).await);
    let migrator = migrator(&[&[CREATE][..], &[FILL; 50]].concat());
    let (started, ()) = tokio::join!(second.run_migrations(&migrator), async {
        while sqlx::query("SELECT 1 FROM tag").execute(first.pool()).await.is_err() {}
        let long = loop {
            let mut connection = first.pool().acquire().await.unwrap();
            sqlx::query("PRAGMA busy_timeout = 0").execute(&mut *connection).await.unwrap();
            if sqlx::query("BEGIN IMMEDIATE").execute(&mut *connection).await.is_ok() {
                break connection;
            }
        };
        tokio::time::sleep(std::time::Duration::from_secs(6)).await;
        long.close().await.unwrap();
    });
    started.unwrap();
}
