use netscript_commands::store::{Receipt, StoredReceipt};
use netscript_commands::testing::{Fixture, Inspection, NegativeControl, run_conformance};
use netscript_commands::{Failure, SqlStore, Timestamp};

use super::{Backend, Db};

on_both_databases!(the_store_conforms, the_suite_catches_a_write_outside_the_transaction);

async fn the_store_conforms<B: Backend>(db: Db<B>) {
    let report = run_conformance(async || SqlFixture::emptied(&db).await).await.unwrap();
    assert_eq!(report.cases().len(), 22);
}

async fn the_suite_catches_a_write_outside_the_transaction<B: Backend>(db: Db<B>) {
    let error = run_conformance(async || NegativeControl::new(SqlFixture::emptied(&db).await))
        .await
        .unwrap_err();
    assert_eq!(error.to_string(), "[netscript.command.conformance] same-commit fault atomicity");
}

/// The business value is the name of the only account.
struct SqlFixture<B: Backend> {
    store: SqlStore<B>,
    /// A second database, since SQLite lets nothing else write while a command runs.
    outside: Db<B>,
}

impl<B: Backend> SqlFixture<B> {
    async fn emptied(db: &Db<B>) -> Self {
        for table in [
            "account",
            "netscript_command_receipt",
            "netscript_command_audit",
            "netscript_command_outbox",
        ] {
            db.sql(format!("DELETE FROM {table}")).await;
        }
        Self { store: db.store.clone(), outside: Db::new().await }
    }
}

async fn lines<B: Backend>(
    store: &SqlStore<B>,
    sql: impl Into<String>,
) -> Result<Vec<String>, Failure> {
    Ok(B::lines(&mut *store.pool().acquire().await?, sql.into()).await?)
}

fn set_value(value: &str) -> String {
    format!("DELETE FROM account; INSERT INTO account VALUES ('{value}', 1)")
}

impl<B: Backend> Fixture for SqlFixture<B> {
    type Store = SqlStore<B>;

    fn store(&self) -> SqlStore<B> {
        self.store.clone()
    }

    async fn write(&self, tx: &mut B::Connection, value: &str) -> Result<(), Failure> {
        Ok(B::lines(tx, set_value(value)).await.map(drop)?)
    }

    async fn compare_and_set(
        &self,
        tx: &mut B::Connection,
        expected: &str,
        value: &str,
    ) -> Result<bool, Failure> {
        let update =
            format!("UPDATE account SET name = '{value}' WHERE name = '{expected}' RETURNING name");
        Ok(!B::lines(tx, update).await?.is_empty())
    }

    async fn inspect(&self) -> Result<Inspection, Failure> {
        let value = lines(&self.store, "SELECT name FROM account").await?.pop();
        let escaped = lines(&self.outside.store, "SELECT name FROM account").await?.pop();
        let select =
            "SELECT id, request_hash, command_version, correlation_id, response_json, completed_at
                      FROM netscript_command_receipt";
        let receipts = lines(&self.store, select).await?;
        let audit = lines(&self.store, "SELECT execution_id FROM netscript_command_audit").await?;
        let outbox =
            lines(&self.store, "SELECT execution_id FROM netscript_command_outbox").await?;
        Ok(Inspection::new(
            value.or(escaped),
            receipts.iter().map(|line| receipt(line)).collect(),
            audit,
            outbox,
        ))
    }

    async fn seed_receipt(
        &self,
        Receipt { claim, response_json, completed_at, .. }: Receipt,
    ) -> Result<(), Failure> {
        let literal = |text: Option<String>| text.map_or("NULL".into(), |text| format!("'{text}'"));
        let update = format!(
            "UPDATE netscript_command_receipt SET correlation_id = '{}', response_json = {}, completed_at = {} WHERE id = '{}'",
            claim.correlation_id,
            literal(response_json),
            literal(completed_at.map(|time| time.to_string())),
            claim.id,
        );
        lines(&self.store, update).await.map(drop)
    }

    async fn outside_write(&self, value: &str) -> Result<(), Failure> {
        lines(&self.outside.store, set_value(value)).await.map(drop)
    }
}

fn receipt(line: &str) -> StoredReceipt {
    let cells: Vec<_> = line.split('|').collect();
    let nullable = |column: usize| Some(cells[column]).filter(|cell| *cell != "-");
    let time = |text: &str| {
        Timestamp::from_unix_millis(text.parse::<jiff::Timestamp>().unwrap().as_millisecond())
    };
    StoredReceipt {
        id: cells[0].into(),
        request_hash: cells[1].into(),
        command_version: cells[2].parse().unwrap(),
        correlation_id: cells[3].into(),
        response_json: nullable(4).map(Into::into),
        completed_at: nullable(5).and_then(time),
    }
}
