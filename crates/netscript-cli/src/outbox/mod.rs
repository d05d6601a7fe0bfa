//! `netscript outbox`: the backlog and the dead letters of a service's database.

mod print;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use netscript_service::commands::relay::{OutboxStore, Recipient};
use netscript_service::commands::{Dialect, PostgresStore, Selection, SqlStore, SqliteStore};
use netscript_service::sqlx::SqlitePool;

use crate::text::{BYTE_ORDER_MARK, output, printable};

#[derive(Args)]
pub(crate) struct Options {
    /// `sqlite:FILE`, or a connection string of PostgreSQL.
    #[arg(long, global = true, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database: Option<String>,
    /// Only the rows of this service. "" selects those that have no owner.
    #[arg(long, global = true, value_name = "NAME")]
    service: Option<String>,
    /// Only the rows for this subscription or sink.
    #[arg(long, global = true, value_name = "NAME")]
    destination: Option<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Count what waits for each subscription and sink. This is the default.
    Status,
    /// List the dead letters, and then what is still to be tried.
    List {
        /// Only the dead letters.
        #[arg(long)]
        dead: bool,
        /// The most rows of each kind.
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
        limit: u32,
    },
    /// Print one event or message with its payload, for each destination that still lacks it.
    Show { id: String },
    /// Send dead letters again, with fresh attempts.
    Redrive(DeadLetters),
    /// Delete dead letters for good. The later events of their keys then go on.
    Discard(DeadLetters),
    /// Delete the subscription that --service and --destination name, and all that waits for it.
    Forget,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct DeadLetters {
    ids: Vec<String>,
    /// All of them, within --service and --destination.
    #[arg(long)]
    all: bool,
}

pub(crate) fn run(options: Options) -> Result<()> {
    let url =
        options.database.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK).trim();
    ensure!(!url.is_empty(), "name the database with --database or DATABASE_URL");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let failed = "cannot open the database";
        match url.starts_with("sqlite:") {
            // The store's own `connect` would make a file of a mistyped name.
            true => {
                options.run(SqliteStore::new(SqlitePool::connect(url).await.context(failed)?)).await
            }
            false => options.run(PostgresStore::connect(url).await.context(failed)?).await,
        }
    })
}

impl Options {
    async fn run<DB: Dialect>(&self, store: SqlStore<DB>) -> Result<()> {
        let outcome = self.act(&store).await;
        store.close().await;
        outcome
    }

    async fn act<DB: Dialect>(&self, store: &SqlStore<DB>) -> Result<()> {
        let mut selection = Selection::all();
        if let Some(service) = &self.service {
            selection = selection.with_service(service);
        }
        if let Some(destination) = &self.destination {
            selection = selection.with_destination(destination);
        }
        let entries = async |selection: &Selection, only_dead: bool, limit: u32| {
            let mut entries = store.dead_letters(selection, limit).await.context(UNREADABLE)?;
            if !only_dead {
                entries.extend(store.pending(selection, limit).await?);
            }
            anyhow::Ok(entries)
        };

        match self.action.as_ref().unwrap_or(&Action::Status) {
            Action::Status => {
                let mut backlogs = store.backlogs().await.context(UNREADABLE)?;
                backlogs.retain(|(recipient, _)| self.selects(recipient));
                print::backlogs(&backlogs)
            }
            Action::List { dead, limit } => {
                print::entries(&entries(&selection, *dead, *limit).await?)
            }
            Action::Show { id } => {
                let entries = entries(&selection.with_id(id.trim()), false, 1000).await?;
                ensure!(
                    !entries.is_empty(),
                    "nothing with the id {} waits for delivery",
                    printable(id)
                );
                entries.iter().try_for_each(print::whole)
            }
            Action::Redrive(letters) => {
                letters
                    .treat("redriven", selection, async |it| Ok(store.redrive_all(it).await?))
                    .await
            }
            Action::Discard(letters) => {
                letters.treat("discarded", selection, async |it| Ok(store.discard(it).await?)).await
            }
            Action::Forget => {
                let (Some(service), Some(name)) = (&self.service, &self.destination) else {
                    bail!("name the subscription with both --service and --destination");
                };
                let is_found =
                    store.forget(&Recipient::new(service, name)).await.context(UNREADABLE)?;
                ensure!(
                    is_found,
                    "there is no such subscription; `netscript outbox status` lists them"
                );
                output("forgotten")
            }
        }
    }

    fn selects(&self, recipient: &Recipient) -> bool {
        self.service.as_ref().is_none_or(|name| name == recipient.service())
            && self.destination.as_ref().is_none_or(|name| name == recipient.destination())
    }
}

const UNREADABLE: &str =
    "cannot use the outbox; has a service of this release migrated the database?";

impl DeadLetters {
    /// Treats every one that there is, and then fails if an id names none.
    async fn treat(
        &self,
        done: &str,
        selection: Selection,
        treat: impl AsyncFn(&Selection) -> Result<u64>,
    ) -> Result<()> {
        let mut count = if self.all { treat(&selection).await.context(UNREADABLE)? } else { 0 };
        let mut unknown = Vec::new();
        for id in &self.ids {
            match treat(&selection.clone().with_id(id.trim())).await.context(UNREADABLE)? {
                0 => unknown.push(printable(id)),
                treated => count += treated,
            }
        }
        output(&format!("{count} {done}"))?;
        ensure!(unknown.is_empty(), "not a dead letter: {}", unknown.join(", "));
        Ok(())
    }
}
