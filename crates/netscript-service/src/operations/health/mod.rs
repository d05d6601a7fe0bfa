//! Health, liveness and readiness.

mod check;
mod prebuilt;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use http::StatusCode;
use serde::Serialize;
use serde_json::json;

pub use check::{Health, HealthCheck};

use crate::support::refusal::json;
use crate::support::unwind::{caught, describe};
use crate::{Date, Response};

pub(crate) const PATHS: [&str; 3] = ["/health", "/health/live", "/health/ready"];

/// What `/health` and `/health/ready` run and show.
#[derive(Clone, Debug)]
#[must_use]
pub struct HealthOptions {
    pub(crate) checks: Vec<HealthCheck>,
    pub(crate) readiness_checks: Vec<HealthCheck>,
    pub(crate) version: Option<String>,
    include_details: bool,
    expose_errors: bool,
    timeout: Duration,
}

#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a str,
    healthy: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    latency: u128,
}

impl HealthOptions {
    /// No checks, with details shown and 5 seconds for each check.
    pub const fn new() -> Self {
        Self {
            checks: Vec::new(),
            readiness_checks: Vec::new(),
            version: None,
            include_details: true,
            expose_errors: false,
            timeout: Duration::from_secs(5),
        }
    }

    /// Adds a check to `/health`.
    pub fn check(mut self, check: HealthCheck) -> Self {
        self.checks.push(check);
        self
    }

    /// Adds a check to `/health/ready`.
    pub fn readiness_check(mut self, check: HealthCheck) -> Self {
        self.readiness_checks.push(check);
        self
    }

    /// Sets the version that `/health` shows. The default is the service's, if it has one.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Whether `/health` lists its checks.
    pub fn include_details(self, include_details: bool) -> Self {
        Self { include_details, ..self }
    }

    /// Shows a failed check's error text, which can hold secrets, to anyone who asks.
    pub fn expose_errors(self) -> Self {
        Self { expose_errors: true, ..self }
    }

    /// Sets how long one check may take.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The answer, if `path` is one of the three probes.
    pub(crate) async fn answer(&self, path: &str, is_stopping: bool) -> Option<Response> {
        match path {
            "/health" => Some(self.health().await),
            "/health/live" => Some(liveness()),
            "/health/ready" => Some(self.readiness(is_stopping).await),
            _ => None,
        }
    }

    pub(crate) async fn health(&self) -> Response {
        let outcomes = self.run(&self.checks).await;
        let passed = outcomes.iter().filter(|outcome| outcome.healthy).count();
        let status = match passed {
            all if all == outcomes.len() => "healthy",
            0 => "unhealthy",
            _ => "degraded",
        };
        let shown = if self.include_details { &outcomes[..] } else { &[] };
        let mut report = json!({ "status": status, "timestamp": Date::now(), "checks": shown });
        if let Some(version) = &self.version {
            report["version"] = version.as_str().into();
        }
        json(status_for(passed == outcomes.len()), &report)
    }

    pub(crate) async fn readiness(&self, is_stopping: bool) -> Response {
        let is_ready =
            !is_stopping && self.run(&self.readiness_checks).await.iter().all(|o| o.healthy);
        json(status_for(is_ready), &json!({ "ready": is_ready }))
    }

    async fn run<'a>(&self, checks: &'a [HealthCheck]) -> Vec<Outcome<'a>> {
        let configured = checks.iter().filter(|check| check.is_configured);
        join_all(configured.map(|check| self.run_one(check))).await
    }

    async fn run_one<'a>(&self, check: &'a HealthCheck) -> Outcome<'a> {
        let (name, started) = (check.name.as_str(), Instant::now());
        let probe = caught(async { (check.probe)().await });
        let Health { is_healthy, message } = match tokio::time::timeout(self.timeout, probe).await {
            Ok(Ok(health)) => health,
            Ok(Err(cause)) => {
                let error = describe(&*cause);
                tracing::warn!(check = name, error, "Health check failed");
                Health::unhealthy().with_message(if self.expose_errors {
                    &error
                } else {
                    "Check failed"
                })
            }
            Err(_) => {
                tracing::warn!(check = name, "Health check timed out");
                Health::unhealthy().with_message("Check timed out")
            }
        };
        Outcome { name, healthy: is_healthy, message, latency: started.elapsed().as_millis() }
    }
}

impl Default for HealthOptions {
    fn default() -> Self {
        Self::new()
    }
}

pub(crate) fn liveness() -> Response {
    json(StatusCode::OK, &json!({ "status": "ok" }))
}

const fn status_for(is_well: bool) -> StatusCode {
    if is_well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
}
