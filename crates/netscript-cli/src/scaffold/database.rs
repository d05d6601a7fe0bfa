//! What differs between a service on SQLite and one on PostgreSQL.

use crate::name::ServiceName;
use crate::text::say;
use crate::workspace::CONFIG_FILE;

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct DatabaseOptions {
    /// Keep the service's data in PostgreSQL instead of SQLite.
    #[arg(long)]
    postgres: bool,
}

const SQLITE: [(&str, &str); 7] = [
    ("database_feature", "sqlite"),
    ("store", "SqliteStore"),
    ("connection", "SqliteConnection"),
    ("serial_key", "integer PRIMARY KEY"),
    ("test", "tokio::test"),
    ("test_parameters", ""),
    ("test_store", "SqliteStore::connect(\"sqlite::memory:\").await?"),
];

/// `sqlx::test` makes a database for each test, on the server in `DATABASE_URL`.
const POSTGRES: [(&str, &str); 7] = [
    ("database_feature", "postgres-tls"),
    ("store", "PostgresStore"),
    ("connection", "PgConnection"),
    ("serial_key", "integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY"),
    ("test", "sqlx::test(migrations = false)"),
    ("test_parameters", "pool: sqlx::PgPool"),
    ("test_store", "PostgresStore::new(pool)"),
];

impl DatabaseOptions {
    /// For the placeholders in the templates.
    pub(super) const fn values(self) -> [(&'static str, &'static str); 7] {
        if self.postgres { POSTGRES } else { SQLITE }
    }

    /// Where the data is during development.
    pub(super) fn url(self, service: &ServiceName) -> String {
        match self.postgres {
            true => format!("postgres://localhost/{}", service.module()),
            false => format!("sqlite:{service}.db"),
        }
    }

    pub(super) fn advise(self, service: &ServiceName) {
        if self.postgres {
            say(format_args!(
                "\n`{service}` needs a database: run `createdb {}`, or change its DATABASE_URL in \
                 {CONFIG_FILE}.\nIts tests make their own: run `DATABASE_URL={} cargo test`.",
                service.module(),
                self.url(service),
            ));
        }
    }
}
