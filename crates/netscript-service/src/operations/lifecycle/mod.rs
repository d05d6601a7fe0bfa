//! Starting and stopping, with or without a listener.

mod phase;
mod report;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use phase::Phase;
pub use report::{ShutdownReason, ShutdownReport, StartError, UncleanShutdown};

use crate::BoxError;
use crate::observe::Saturation;
use crate::observe::logging;
use crate::observe::telemetry;
use crate::support::unwind::{caught, describe};

/// How many writes may run on without a client before new ones are refused.
const MAX_DETACHED: usize = 10_000;

/// What the hooks get when requests have used up the whole budget.
const HOOK_GRACE: Duration = Duration::from_secs(5);

/// Stands for any longer timeout, which could overflow an `Instant`.
pub(crate) const FOREVER: Duration = Duration::from_secs(365 * 86_400);

type Outcome = BoxFuture<'static, Result<(), BoxError>>;

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) startup: Vec<Box<dyn FnOnce() -> Outcome + Send>>,
    pub(crate) shutdown: Vec<Box<dyn FnOnce(ShutdownReason) -> Outcome + Send>>,
}

pub(crate) struct Lifecycle {
    pub(crate) service: String,
    drain_timeout: Duration,
    hooks: Mutex<Hooks>,
    /// Reached when readiness fails, which can be a while before the service stops.
    leaving: Phase,
    stopping: Arc<Phase>,
    port_closed: Phase,
    /// Reached when the drain budget has run out.
    cut_off: Arc<Phase>,
    /// The accept loop and its connections.
    connections: TaskTracker,
    /// Writes that no connection waits for.
    writes: TaskTracker,
    too_many_writes: Saturation,
    shutdown: OnceLock<Shared<BoxFuture<'static, ShutdownReport>>>,
}

impl Lifecycle {
    pub(crate) fn new(service: &str, hooks: Hooks, drain_timeout: Duration) -> Self {
        Self {
            service: service.to_owned(),
            drain_timeout,
            hooks: Mutex::new(hooks),
            leaving: Phase::default(),
            stopping: Arc::default(),
            port_closed: Phase::default(),
            cut_off: Arc::default(),
            connections: TaskTracker::new(),
            writes: TaskTracker::new(),
            too_many_writes: Saturation::new(
                "writes",
                "Find the handler that hangs, and give it a `timeout`",
            ),
            shutdown: OnceLock::new(),
        }
    }

    pub(crate) fn announce_leaving(&self) {
        self.leaving.reach();
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.leaving.is_reached()
    }

    pub(crate) fn note_port_closed(&self) {
        self.port_closed.reach();
    }

    pub(crate) fn is_port_closed(&self) -> bool {
        self.port_closed.is_reached()
    }

    /// Resolves when shutdown begins.
    pub(crate) fn stopping(&self) -> impl Future<Output = ()> + use<> {
        Arc::clone(&self.stopping).reached()
    }

    pub(crate) fn has_room_for_a_write(&self) -> bool {
        let is_full = self.writes.len() >= MAX_DETACHED;
        if is_full {
            self.too_many_writes.note();
        }
        !is_full
    }

    /// Shutdown waits while this lives.
    pub(crate) fn request_in_flight(&self) -> TaskTrackerToken {
        self.connections.token()
    }

    pub(crate) fn spawn_connection(&self, connection: impl Future<Output = ()> + Send + 'static) {
        self.connections.spawn(Arc::clone(&self.cut_off).cuts_off(connection));
    }

    pub(crate) fn spawn_write(&self, write: impl Future<Output: Send> + Send + 'static) {
        self.writes.spawn(Arc::clone(&self.cut_off).cuts_off(write));
    }

    /// Runs the startup hooks. If one fails, the shutdown hooks undo what the others did.
    pub(crate) async fn start(self: &Arc<Self>) -> Result<(), StartError> {
        for hook in self.take_hooks(|hooks| &mut hooks.startup) {
            if let Err(cause) = caught(async { hook().await }).await {
                return Err(self.abandon_start(StartError::Hook(cause)).await);
            }
        }
        Ok(())
    }

    pub(crate) async fn abandon_start(self: &Arc<Self>, error: StartError) -> StartError {
        self.shut_down(ShutdownReason::StartupFailure).await;
        error
    }

    /// Starts shutdown unless it has begun, and gives its report.
    pub(crate) fn shut_down(
        self: &Arc<Self>,
        reason: ShutdownReason,
    ) -> impl Future<Output = ShutdownReport> + use<> {
        let start = || {
            self.leaving.reach();
            self.stopping.reach();
            // On a task of its own it finishes even if its callers stop waiting.
            let task = tokio::spawn(Arc::clone(self).drain_and_run_hooks(reason));
            let lost = move |_| ShutdownReport { reason, timed_out: true, hooks: Vec::new() };
            task.map(move |report| report.unwrap_or_else(lost)).boxed().shared()
        };
        self.shutdown.get_or_init(start).clone()
    }

    async fn drain_and_run_hooks(self: Arc<Self>, reason: ShutdownReason) -> ShutdownReport {
        let mut deadline = Instant::now() + self.drain_timeout.min(FOREVER);
        let drained = async || {
            // In this order, since a connection that ends can leave a write behind.
            for tasks in [&self.connections, &self.writes] {
                tasks.close();
                tasks.wait().await;
            }
        };
        let mut timed_out = timeout_at(deadline, drained()).await.is_err();
        if timed_out {
            self.cut_off.reach();
            deadline = Instant::now() + HOOK_GRACE;
            // Our tasks end at once. A host's requests are not ours to cut off.
            let _ = timeout_at(deadline - HOOK_GRACE * 4 / 5, drained()).await;
        }

        let mut hooks = Vec::new();
        let mut is_late = false;
        for hook in self.take_hooks(|hooks| &mut hooks.shutdown).into_iter().rev() {
            let running = timeout_at(deadline, caught(async { hook(reason).await }));
            let outcome = if is_late { None } else { running.await.ok() };
            is_late = outcome.is_none();
            let outcome = outcome.unwrap_or_else(|| Err("shutdown hook timed out".into()));
            hooks.push(outcome.map_err(|cause| describe(&*cause)));
        }
        timed_out |= is_late;

        let report = ShutdownReport { reason, timed_out, hooks };
        report.log(&self.service);
        // In this order, since a failed export is logged.
        for flush in [telemetry::flush, logging::flush] {
            let _ = tokio::task::spawn_blocking(flush).await;
        }
        report
    }

    fn take_hooks<T>(&self, pick: impl FnOnce(&mut Hooks) -> &mut Vec<T>) -> Vec<T> {
        std::mem::take(pick(&mut self.hooks.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}
