//! The start-up check, which explains a failure and lets the service start regardless.

use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::Database;
use super::engine::{Engine, Server};
use crate::BoxError;
use crate::support::env;
use crate::support::unwind::caught;

const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_secs(2);
const STEP_TIMEOUT: Duration = Duration::from_secs(3);

struct Failure {
    problem: &'static str,
    error: String,
}

pub(crate) async fn verify(database: &impl Database, provider: Option<&str>) {
    let engine = provider.and_then(Engine::of);
    if provider.is_some() && engine.is_none() {
        return;
    }
    let server = engine.map(|engine| engine.server(database.address(), env::var));
    let (engine, server) = (engine.map(|engine| engine.name), server.as_ref());
    let (host, port) = server.map(|server| (server.host.as_str(), server.port)).unzip();
    for attempt in 1..=ATTEMPTS {
        let Err(Failure { problem, error }) = probe(database, server).await else {
            tracing::info!(engine, host, port, "Database connection verified");
            return;
        };
        if attempt < ATTEMPTS {
            tracing::warn!(engine, attempt, problem, error, "Database is not ready; trying again");
            sleep(PAUSE).await;
        } else {
            tracing::error!(
                engine,
                host,
                port,
                problem,
                error,
                settings = server.map(|server| server.settings.as_str()),
                commands = server.map(|server| server.commands.as_str()),
                "Database connection failed; the service starts without it"
            );
        }
    }
}

async fn probe(database: &impl Database, server: Option<&Server>) -> Result<(), Failure> {
    let queried = step("the query failed", database.ping()).await;
    if let (Err(_), Some(Server { host, port, .. })) = (&queried, server) {
        let connect = async { Ok(TcpStream::connect((host.as_str(), *port)).await.map(drop)?) };
        step("the port is unreachable", connect).await?;
    }
    queried
}

async fn step(
    problem: &'static str,
    work: impl Future<Output = Result<(), BoxError>>,
) -> Result<(), Failure> {
    let too_slow = |_| Err(format!("no answer within {STEP_TIMEOUT:?}").into());
    timeout(STEP_TIMEOUT, caught(work)).await.unwrap_or_else(too_slow).map_err(|error| {
        let innermost = std::iter::successors(error.source(), |cause| cause.source()).last();
        Failure { problem, error: innermost.unwrap_or(&*error).to_string() }
    })
}
