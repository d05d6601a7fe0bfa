//! How fast are commands and the relay on PostgreSQL, as ratios within one run?
//!
//! ```sh
//! scripts/with-servers cargo run --release -p netscript-commands --features postgres \
//!     --example throughput -- [SECONDS [ROUNDS]]
//! ```
//!
//! Each round runs `throughput_baseline.sql` under pgbench and then the same command through the
//! executor, 16 at once with durable commits. A default relay then drains what the commands wrote
//! to a sink that does nothing, once from that table and once from behind a million settled rows.
//! Last, the command emits an event over 1,000 keys instead, which a subscription drains in order.
//! It works in two schemas of its own, and drops them at the end.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, process};

use netscript_commands::relay::{Acceptance, Delivery, Relay, Sink, Subscription};
use netscript_commands::sqlx::{self, PgConnection};
use netscript_commands::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

const CLIENTS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(300);
const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/throughput_baseline.sql");

const DROP_SCHEMAS: &str = "DROP SCHEMA IF EXISTS throughput_fresh, throughput_crowded CASCADE";
const CREATE_SCHEMAS: &str = "CREATE SCHEMA throughput_fresh; CREATE SCHEMA throughput_crowded";
const CREATE_ACCOUNTS: &str = "
    CREATE TABLE account (id integer PRIMARY KEY, balance bigint NOT NULL);
    INSERT INTO account SELECT n, 0 FROM generate_series(1, 100000) n";
const ADD_SETTLED_ROWS: &str = "
    INSERT INTO netscript_command_outbox (id, execution_id, command_name, command_version,
      destination, topic, payload_json, dedupe_key, correlation_id, available_at, published_at)
    SELECT lpad(n::text, 36, '0'), 'execution', 'account.credit', 1, 'events', 'credited', '[1]',
      'dedupe', 'correlation', now() - interval '1 day' + n * interval '1 ms', now()
    FROM generate_series(1, 1000000) n";
const EMPTY_TABLES: &str =
    "TRUNCATE netscript_command_receipt, netscript_command_audit, netscript_command_outbox";
const COPY_PENDING_ROWS: &str =
    "INSERT INTO netscript_command_outbox SELECT * FROM throughput_fresh.netscript_command_outbox";

#[derive(Serialize, Deserialize, JsonSchema)]
struct Credited(i32, i64);

impl Topic for Credited {
    const NAME: &str = "credited";

    fn key(&self) -> Option<String> {
        Some((self.0 % 1000).to_string())
    }
}

#[derive(Clone, Copy)]
enum Credit {
    WithMessage,
    WithEvent,
}

impl Command for Credit {
    const DEFINITION: Definition =
        Definition::new("account.credit", 1, Audit::Required, Outbox::Required);
    type Input = i32;
    type Output = i64;
    type Error = Infallible;

    fn scope(&self, _: &i32, _: &Actor) -> String {
        "accounts".to_owned()
    }
}

impl Handle<PostgresStore> for Credit {
    async fn handle(
        &self,
        tx: &mut PgConnection,
        execution: &mut Execution,
        account: i32,
    ) -> Result<i64, CommandError> {
        let credit = "UPDATE account SET balance = balance + 1 WHERE id = $1 RETURNING balance";
        let balance = sqlx::query_scalar(credit).bind(account).fetch_one(tx).await?;
        execution.audit(AuditRecord::new("credit", "account", account).with_data(&[balance]))?;
        match self {
            Self::WithMessage => {
                execution.publish(Message::new("events", "credited", &[balance]))?
            }
            Self::WithEvent => execution.emit(&Credited(account, balance))?,
        }
        Ok(balance)
    }
}

#[derive(Clone, Default)]
struct Count(Arc<AtomicUsize>);

impl Sink for Count {
    async fn publish(&self, _: &Delivery, _: &Signal) -> Result<Option<Acceptance>, BoxError> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(None)
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let url = env::var("TEST_POSTGRES_URL").map_err(|_| "run this under scripts/with-servers")?;
    let argument = |position, default| {
        env::args().nth(position).map_or(Ok(default), |text| text.parse::<u64>())
    };
    let (seconds, rounds) = (argument(1, 5)?.clamp(1, 60), argument(2, 5)?.clamp(1, 25));

    let server = PostgresStore::connect(&url).await?;
    run(&server, &[DROP_SCHEMAS, CREATE_SCHEMAS]).await?;
    let (fresh_url, crowded_url) =
        (in_schema(&url, "throughput_fresh"), in_schema(&url, "throughput_crowded"));
    let (fresh, crowded) =
        (PostgresStore::connect(&fresh_url).await?, PostgresStore::connect(&crowded_url).await?);
    fresh.migrate_with(&[CREATE_ACCOUNTS]).await?;
    crowded.migrate_with(&[ADD_SETTLED_ROWS]).await?;
    run(
        &crowded,
        &["VACUUM ANALYZE netscript_command_outbox, throughput_fresh.account", "CHECKPOINT"],
    )
    .await?;

    println!("per second:  pgbench  commands     relay behind 1M  emitting   ordered");
    let mut ratios: [Vec<f64>; 4] = Default::default();
    for round in 1..=rounds {
        run(&fresh, &[EMPTY_TABLES]).await?;
        let baseline = pgbench(&fresh_url, seconds)?;
        run(&fresh, &[EMPTY_TABLES]).await?;
        let (rows, commands) =
            fill(&fresh, Credit::WithMessage, Duration::from_secs(seconds)).await?;
        run(&crowded, &[COPY_PENDING_ROWS]).await?;
        let (relay, crowded_relay) = (drain(&fresh, rows).await?, drain(&crowded, rows).await?);
        let (events, emitting) =
            fill(&fresh, Credit::WithEvent, Duration::from_secs(seconds)).await?;
        let ordered = drain(&fresh, events).await?;

        let rates = [baseline, commands, relay, crowded_relay, emitting, ordered];
        println!("round {round:<4}{}", rates.map(|rate| format!("{rate:10.0}")).concat());
        ratios[0].push(commands / baseline);
        ratios[1].push(relay / commands);
        ratios[2].push(crowded_relay / relay);
        ratios[3].push(ordered / emitting);
    }
    let names = [
        "commands / pgbench",
        "relay / commands",
        "relay behind 1M settled / relay",
        "ordered relay / emitting commands",
    ];
    for (name, mut ratios) in names.into_iter().zip(ratios) {
        ratios.sort_by(f64::total_cmp);
        let [lowest, median, highest] =
            [0, (ratios.len() - 1) / 2, ratios.len() - 1].map(|rank| ratios[rank]);
        println!("{name}: median {median:.2}, from {lowest:.2} to {highest:.2}");
    }
    run(&server, &[DROP_SCHEMAS]).await
}

fn in_schema(url: &str, schema: &str) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}options=-csearch_path%3D{schema}")
}

async fn run(store: &PostgresStore, scripts: &[&'static str]) -> Result<(), BoxError> {
    for &script in scripts {
        sqlx::raw_sql(script).execute(store.pool()).await?;
    }
    Ok(())
}

/// The baseline's transactions per second.
fn pgbench(url: &str, seconds: u64) -> Result<f64, BoxError> {
    let output = process::Command::new("pgbench")
        .args(["--no-vacuum", "--protocol=extended", "--file", BASELINE])
        .args([format!("--client={CLIENTS}"), format!("--time={seconds}"), url.to_owned()])
        .output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    let rate = report
        .lines()
        .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    let failed = || format!("pgbench failed: {}", String::from_utf8_lossy(&output.stderr)).into();
    rate.filter(|_| output.status.success()).ok_or_else(failed)
}

/// The number of commands applied, and how many per second.
async fn fill(
    store: &PostgresStore,
    credit: Credit,
    duration: Duration,
) -> Result<(usize, f64), BoxError> {
    let start = Instant::now();
    let mut clients = JoinSet::new();
    for _ in 0..CLIENTS {
        let executor = Executor::new(store.clone());
        clients.spawn(async move {
            let mut applied = 0;
            while start.elapsed() < duration {
                let key = format!("{:032x}", fastrand::u128(..));
                let envelope =
                    Envelope::new(Actor::principal("bench"), "correlation").with_key(key);
                executor.execute(&credit, envelope, fastrand::i32(1..=100_000)).await?;
                applied += 1;
            }
            Ok::<usize, CommandError>(applied)
        });
    }
    let applied: usize = clients.join_all().await.into_iter().sum::<Result<_, _>>()?;
    Ok((applied, applied as f64 / start.elapsed().as_secs_f64()))
}

/// The rows published per second, which must be all of the `expected` ones.
async fn drain(store: &PostgresStore, expected: usize) -> Result<f64, BoxError> {
    let count = Count::default();
    let relay = Relay::builder(store.clone())
        .with_sink("events", count.clone())
        .with_subscription(Subscription::new("ordered", count.clone()).to::<Credited>())
        .build()?;
    let start = Instant::now();
    relay.start();
    while count.0.load(Ordering::Relaxed) < expected && start.elapsed() < PATIENCE {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    relay.stop().await;
    let published = count.0.load(Ordering::Relaxed);
    if published != expected {
        return Err(format!("the relay published {published} of {expected} rows").into());
    }
    Ok(published as f64 / start.elapsed().as_secs_f64())
}
