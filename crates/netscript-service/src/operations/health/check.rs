use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::BoxError;

/// A named probe of something that the service needs.
///
/// ```
/// # use netscript_service::{Health, HealthCheck};
/// let disk = HealthCheck::new("disk", async || Ok(std::fs::exists("/var/data")?));
/// let cache = HealthCheck::new("cache", async || Ok(Health::unhealthy().with_message("warming up")));
/// ```
#[derive(Clone)]
#[must_use]
pub struct HealthCheck {
    pub(super) name: String,
    pub(super) is_configured: bool,
    pub(super) probe: Arc<dyn Fn() -> BoxFuture<'static, Result<Health, BoxError>> + Send + Sync>,
}

impl HealthCheck {
    /// A check that gives `()`, a `bool` or a [`Health`]. An error's text goes to the log only.
    pub fn new<Fut, T>(
        name: impl Into<String>,
        probe: impl FnOnce() -> Fut + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<T, BoxError>> + Send + 'static,
        T: Into<Health>,
    {
        let probe = Arc::new(move || {
            let outcome = probe.clone()();
            Box::pin(async { outcome.await.map(Into::into) }) as BoxFuture<'static, _>
        });
        Self { name: name.into(), is_configured: true, probe }
    }

    /// Replaces the name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// A check that is not configured is neither run nor listed.
    pub fn configured(self, is_configured: bool) -> Self {
        Self { is_configured, ..self }
    }
}

impl fmt::Debug for HealthCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HealthCheck").field(&self.name).finish()
    }
}

/// What a [`HealthCheck`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Health {
    pub(super) is_healthy: bool,
    pub(super) message: Option<String>,
}

impl Health {
    /// All is well.
    pub const fn healthy() -> Self {
        Self { is_healthy: true, message: None }
    }

    /// Something is wrong.
    pub const fn unhealthy() -> Self {
        Self { is_healthy: false, message: None }
    }

    /// Adds a message, which anyone can read at `/health`.
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }
}

impl From<()> for Health {
    fn from((): ()) -> Self {
        Self::healthy()
    }
}

impl From<bool> for Health {
    fn from(is_healthy: bool) -> Self {
        Self { is_healthy, message: None }
    }
}
