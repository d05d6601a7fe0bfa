//! From options to a service.

mod answers;
mod assemble;
mod config;
pub mod handlers;
#[cfg(feature = "mcp")]
mod mcp;
mod preset;
#[cfg(feature = "commands")]
mod relay;
mod routes;
mod serve;
mod stages;
#[cfg(feature = "webhook")]
mod webhook;

use std::fmt;
use std::time::Duration;

use netscript_core::contract::AnyErrorMapper;

pub use config::ServiceConfig;
pub use preset::{ServiceOptions, define_service};

use crate::auth::AuthPolicy;
use crate::invoke::BodyLimit;
use crate::listener::ListenOptions;
use crate::observe::logging::LoggerOptions;
use crate::operations::lifecycle::Hooks;
use crate::rate_limit::RateLimit;
use crate::routing::RawRoute;
use crate::support::env;
use crate::transport::http::{BoxLayer, Compress};
use crate::{
    ConfigError, Cors, DocsOptions, HealthCheck, HealthOptions, OpenApiOptions, Router, RpcOptions,
};

/// Starts a service with nothing on. `config` is its name, or a [`ServiceConfig`].
///
/// ```no_run
/// # use netscript_service::prelude::*;
/// # #[tokio::main] async fn main() -> Result<(), BoxError> {
/// # let router = Router::new();
/// let service = create_service(router, "control").with_logger().with_health().with_rpc();
/// let running = service.hostname("127.0.0.1").port(0).serve().await?;
/// println!("listening on {}", running.origin());
/// running.stop().await;
/// # Ok(()) }
/// ```
pub fn create_service(router: Router, config: impl Into<ServiceConfig>) -> ServiceBuilder {
    ServiceBuilder {
        router,
        config: config.into(),
        steps: Vec::new(),
        health_checks: Vec::new(),
        readiness_checks: Vec::new(),
        auth: AuthPolicy::unstated(),
        body_limit: BodyLimit::DEFAULT_BYTES,
        body_idle_timeout: BodyLimit::DEFAULT_IDLE_TIMEOUT,
        memory_budget: None,
        disk_budget: None,
        timeout: None,
        base_path: None,
        openapi: None,
        docs: None,
        #[cfg(feature = "mcp")]
        mcp: None,
        rpc: None,
        error_mapper: None,
        has_etags: false,
        compress: None,
        raw_routes: Vec::new(),
        #[cfg(feature = "prometheus")]
        has_metrics: false,
        hooks: Hooks::default(),
        // A pod has 30 s: 5 of delay, these, 5 more for the hooks and 5 to flush.
        drain_timeout: Duration::from_secs(if env::is_kubernetes() { 14 } else { 30 }),
        listen: ListenOptions::default(),
        mistake: None,
    }
}

/// A service being put together. [`build`](Self::build) gives an app; awaiting it serves.
///
/// CORS, the logger, layers, rate limits, health and info take effect in call order. Then come
/// authentication, authorization, the body limit and the routes, whenever they were added.
/// A setting that is given twice takes the later value, in the earlier one's place.
/// Mistakes are reported by `build` and `serve`, before a port is bound.
#[must_use]
pub struct ServiceBuilder {
    router: Router,
    config: ServiceConfig,
    steps: Vec<Step>,
    health_checks: Vec<HealthCheck>,
    readiness_checks: Vec<HealthCheck>,
    auth: AuthPolicy,
    body_limit: usize,
    body_idle_timeout: Duration,
    memory_budget: Option<usize>,
    disk_budget: Option<usize>,
    timeout: Option<Duration>,
    base_path: Option<String>,
    openapi: Option<OpenApiOptions>,
    docs: Option<DocsOptions>,
    #[cfg(feature = "mcp")]
    mcp: Option<crate::McpOptions>,
    rpc: Option<RpcOptions>,
    error_mapper: Option<AnyErrorMapper>,
    has_etags: bool,
    compress: Option<Compress>,
    raw_routes: Vec<RawRoute>,
    #[cfg(feature = "prometheus")]
    has_metrics: bool,
    hooks: Hooks,
    drain_timeout: Duration,
    listen: ListenOptions,
    mistake: Option<ConfigError>,
}

/// Something that takes effect in call order.
enum Step {
    Cors(Cors),
    Log(LoggerOptions),
    Layer(BoxLayer),
    RateLimit(RateLimit),
    Health(HealthOptions),
    Info,
}

impl ServiceBuilder {
    /// Keeps the first mistake for `build`, so that calls can be chained.
    fn checked<T>(&mut self, outcome: Result<T, ConfigError>) -> Option<T> {
        outcome.map_err(|mistake| self.mistake.get_or_insert(mistake)).ok()
    }
}

impl fmt::Debug for ServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}
