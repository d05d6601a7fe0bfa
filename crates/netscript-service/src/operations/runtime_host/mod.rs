//! Stops a whole application, part by part, under one deadline.
//!
//! ```
//! use netscript_service::runtime_host::{Phase, RuntimeHost};
//!
//! # #[tokio::main] async fn main() -> Result<(), netscript_service::BoxError> {
//! let host = RuntimeHost::builder()
//!     .drain("pool", Phase::Database, async |_| Ok(()))
//!     .drain("mailer", Phase::Workers, async |_| Ok(()))
//!     .build()?;
//! let report = host.shutdown("deploy").await;
//! assert_eq!(report.outcomes()[0].id(), "mailer");
//! # Ok(()) }
//! ```

mod report;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::SetOnce;
use tokio::time::{Instant, timeout_at};

pub use report::{DrainOutcome, DrainStatus, HostReport, HostState, Phase};

use crate::operations::lifecycle::FOREVER;
use crate::support::unwind::{caught, describe};
use crate::{BoxError, ConfigError};

struct Drain {
    id: String,
    phase: Phase,
    run: Box<dyn FnOnce(String) -> BoxFuture<'static, Result<(), BoxError>> + Send>,
}

/// The parts of a [`RuntimeHost`].
#[must_use]
pub struct RuntimeHostBuilder {
    drains: Vec<Drain>,
    timeout: Duration,
}

impl RuntimeHostBuilder {
    /// Replaces the 30 s that all drains have between them.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Adds a part to stop, after those of earlier phases and those added to its own. It gets the reason.
    pub fn drain<Fut>(
        mut self,
        id: impl Into<String>,
        phase: Phase,
        drain: impl FnOnce(String) -> Fut + Send + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        let run = Box::new(|reason| Box::pin(drain(reason)) as BoxFuture<'static, _>);
        self.drains.push(Drain { id: id.into(), phase, run });
        self
    }

    /// Fails if an id is blank or repeated.
    pub fn build(mut self) -> Result<RuntimeHost, ConfigError> {
        let mut seen = HashSet::new();
        let mut ids = self.drains.iter().map(|drain| &drain.id);
        if let Some(id) = ids.find(|id| id.trim().is_empty() || !seen.insert(*id)) {
            return Err(ConfigError::new(format!(
                "Runtime host drain ids must be non-empty and unique: {id}"
            )));
        }
        self.drains.sort_by_key(|drain| drain.phase);
        Ok(RuntimeHost { plan: Arc::new(Mutex::new(Some(self))), report: Arc::default() })
    }

    async fn run(self, reason: String) -> HostReport {
        let deadline = Instant::now() + self.timeout.min(FOREVER);
        let mut report = HostReport { reason, outcomes: Vec::new() };
        for Drain { id, phase, run } in self.drains {
            let reason = report.reason.clone();
            let running = timeout_at(deadline, caught(async { run(reason).await }));
            let (status, error) = match report.timed_out() {
                true => (DrainStatus::Skipped, None),
                false => match running.await {
                    Ok(Ok(())) => (DrainStatus::Stopped, None),
                    Ok(Err(cause)) => (DrainStatus::Failed, Some(describe(&*cause))),
                    Err(_) => (DrainStatus::TimedOut, None),
                },
            };
            report.outcomes.push(DrainOutcome { id, phase, status, error });
        }
        report
    }
}

impl fmt::Debug for RuntimeHostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.drains.iter().map(|drain| &drain.id)).finish()
    }
}

/// An application's parts, which stop one at a time. It handles no signals. Clones are cheap.
#[derive(Clone, Debug)]
pub struct RuntimeHost {
    /// Taken by the first shutdown.
    plan: Arc<Mutex<Option<RuntimeHostBuilder>>>,
    report: Arc<SetOnce<HostReport>>,
}

impl RuntimeHost {
    /// Starts with no drains.
    pub const fn builder() -> RuntimeHostBuilder {
        RuntimeHostBuilder { drains: Vec::new(), timeout: Duration::from_secs(30) }
    }

    /// How far it has come.
    pub fn state(&self) -> HostState {
        match self.plan.lock().unwrap_or_else(PoisonError::into_inner).is_some() {
            true => HostState::Running,
            false if self.report.initialized() => HostState::Stopped,
            false => HostState::ShuttingDown,
        }
    }

    /// Runs the drains. It happens once; every caller gets the same report.
    pub async fn shutdown(&self, reason: impl Into<String>) -> HostReport {
        let plan = self.plan.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(plan) = plan {
            let (report, reason) = (Arc::clone(&self.report), reason.into());
            // On a task of its own it finishes even if its callers stop waiting.
            tokio::spawn(async move { report.set(plan.run(reason).await) });
        }
        self.report.wait().await.clone()
    }
}
