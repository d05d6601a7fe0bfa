//! Times what is called as a library, each on a small input and on one ten times its size.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use netscript_service::ServiceBuilder;
use netscript_service::client::{Client, HttpTransport};
use netscript_service::commands::sqlx::{self, SqliteConnection};
use netscript_service::commands::*;
use netscript_service::http::Request;
use netscript_service::prelude::*;
use netscript_service::tracing::subscriber::{NoSubscriber, set_global_default};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Row {
    id: u32,
    name: String,
    at: Date,
}

fn rows(count: u32) -> Vec<Row> {
    (0..count).map(|id| Row { id, name: format!("Row {id}"), at: Date::now() }).collect()
}

/// Repeats `work` for half a second, and prints its mean wall time.
async fn time<T>(
    name: &str,
    size: u32,
    mut work: impl AsyncFnMut() -> Result<T, BoxError>,
) -> Result<(), BoxError> {
    let (started, mut runs) = (Instant::now(), 0);
    while started.elapsed() < Duration::from_millis(500) {
        std::hint::black_box(work().await?);
        runs += 1;
    }
    println!(
        "{:44} {:10.1} µs",
        format!("{name} ({size})"),
        (started.elapsed() / runs).as_secs_f64() * 1e6
    );
    Ok(())
}

fn public(router: Router) -> ServiceBuilder {
    define_service(router, ServiceOptions::new("timings", AuthPolicy::public("A benchmark")))
}

pub(crate) async fn print() -> Result<(), BoxError> {
    set_global_default(NoSubscriber::new())?;
    for size in [100, 1000] {
        large_router(size).await?;
        let rows = rows(size);
        time("canonical JSON, rows", size, async || Ok(CanonicalJson::encode(&rows)?)).await?;
    }
    for size in [10, 100] {
        client(size).await?;
        sqlite_command(size).await?;
    }
    Ok(())
}

async fn large_router(size: u32) -> Result<(), BoxError> {
    let router = (0..size).fold(Router::new(), |router, n| {
        let procedure = Procedure::<Row, Row>::new(format!("group{}.call{n}", n / 10));
        router.procedure(procedure.put(format!("/things{n}/{{id}}")), async |_, row| Ok(row))
    });
    let contract = router.contract();
    time("start-up, procedures", size, async || Ok(public(router.clone()).build()?)).await?;
    time("OpenAPI, procedures", size, async || Ok(contract.openapi(&OpenApiOptions::new())?))
        .await?;
    time("TypeScript, procedures", size, async || Ok(contract.typescript()?)).await?;
    let (app, body) =
        (public(router).build()?, serde_json::to_string(&rows(1)[0])?.replace(r#""id":0,"#, ""));
    let request = || Request::put(format!("/api/things{}/7", size / 2)).body(body.clone());
    time("a request in memory, procedures", size, async || {
        let response = app.request(request()?).await?;
        if response.status() == 200 { Ok(()) } else { Err(format!("{response:?}").into()) }
    })
    .await
}

async fn client(size: u32) -> Result<(), BoxError> {
    let (echo, rows) = (Procedure::<Vec<Row>, Vec<Row>>::new("echo"), rows(size));
    let service = public(Router::new().procedure(echo.clone(), async |_, rows| Ok(rows)));
    let running = service.hostname("127.0.0.1").port(0).handle_signals(false).await?;
    let client = Client::new(HttpTransport::new(running.origin())?);
    time("Rust client and service over HTTP, rows", size, async || {
        Ok(client.call(echo.clone(), rows.clone()).await?)
    })
    .await?;
    running.stop().await;
    Ok(())
}

struct Record;

impl Command for Record {
    const DEFINITION: Definition =
        Definition::new("rows.record", 1, Audit::Required, Outbox::Required);
    type Input = Vec<Row>;
    type Output = ();
    type Error = Infallible;

    fn scope(&self, _: &Vec<Row>, _: &Actor) -> String {
        "rows".into()
    }
}

impl Handle<SqliteStore> for Record {
    async fn handle(
        &self,
        tx: &mut SqliteConnection,
        execution: &mut Execution,
        rows: Vec<Row>,
    ) -> Result<(), CommandError> {
        sqlx::query("INSERT INTO batch DEFAULT VALUES").execute(tx).await?;
        execution.audit(AuditRecord::new("record", "batch", "rows"))?;
        execution.publish(Message::new("sink", "rows.recorded", &rows))?;
        Ok(())
    }
}

async fn sqlite_command(size: u32) -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let store =
        SqliteStore::connect(&format!("sqlite:{}/timings.db", folder.path().display())).await?;
    store.migrate_with(&["CREATE TABLE batch (id integer PRIMARY KEY)"]).await?;
    let (executor, rows, mut keys) = (Executor::new(store), rows(size), 0..);
    time("a durable SQLite command, rows", size, async || {
        let envelope = Envelope::new(Actor::principal("bench"), "timings")
            .with_key(format!("{:020}", keys.next().unwrap_or(0)));
        Ok(executor.execute(&Record, envelope, rows.clone()).await?)
    })
    .await
}
