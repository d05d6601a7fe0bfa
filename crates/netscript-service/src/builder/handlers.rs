//! Pieces that mount alone in any axum app.
//!
//! The others are [`BodyLimitLayer`](crate::BodyLimitLayer),
//! [`RateLimitLayer`](crate::rate_limit::RateLimitLayer) and [`InternalError`](crate::InternalError).
//!
//! ```
//! use netscript_service::{HealthOptions, axum, handlers, prelude::*};
//!
//! # let router = Router::new();
//! let host: axum::Router = axum::Router::new()
//!     .route("/healthz", handlers::health(HealthOptions::new()))
//!     .route("/openapi.json", handlers::openapi(router.contract(), &OpenApiOptions::new())?)
//!     .nest_service("/rpc", handlers::rpc(router, AuthPolicy::guarded_by_host("Its session layer"))?)
//!     .fallback_service(handlers::not_found("shop"));
//! # Ok::<(), ConfigError>(())
//! ```

use axum::routing::{MethodRouter, any, get};
use http::Uri;

use crate::auth::AuthPolicy;
use crate::routing::path;
use crate::support::refusal::Refusal;
use crate::transport::http::docs::{Spec, script};
use crate::{
    ConfigError, Contract, DocsOptions, HealthOptions, OpenApiOptions, Router, RpcOptions,
    ServiceApp, create_service,
};

/// Runs the checks and reports on them: 200 if all pass, or else 503.
pub fn health<S: Clone + Send + Sync + 'static>(options: HealthOptions) -> MethodRouter<S> {
    get(async move || options.health().await)
}

/// Answers 200 without running any check.
pub fn liveness<S: Clone + Send + Sync + 'static>() -> MethodRouter<S> {
    get(async || crate::operations::health::liveness())
}

/// Runs the readiness checks: 200 if all pass, or else 503.
pub fn readiness<S: Clone + Send + Sync + 'static>(options: HealthOptions) -> MethodRouter<S> {
    get(async move || options.readiness(false).await)
}

/// The service 404, for a fallback.
pub fn not_found<S: Clone + Send + Sync + 'static>(service: impl Into<String>) -> MethodRouter<S> {
    let service = service.into();
    any(async move |uri: Uri| Refusal::not_found(&service, &path::decode(uri.path())).response())
}

/// Serves a contract's OpenAPI document. Fails if the contract has a mistake.
pub fn openapi<S: Clone + Send + Sync + 'static>(
    contract: &Contract,
    options: &OpenApiOptions,
) -> Result<MethodRouter<S>, ConfigError> {
    let spec = Spec::new(contract, options)?;
    Ok(get(async move || spec.respond("")))
}

/// Serves the docs page, which needs [`docs_script`] and an OpenAPI document.
pub fn docs<S: Clone + Send + Sync + 'static>(options: DocsOptions) -> MethodRouter<S> {
    get(async move || options.respond(""))
}

/// Serves the script of the docs page.
pub fn docs_script<S: Clone + Send + Sync + 'static>() -> MethodRouter<S> {
    get(async || script())
}

/// Serves a router as RPC from wherever it is nested. Like any service, it fails unless `auth`
/// enforces the declared access or leaves it to the host.
pub fn rpc(router: Router, auth: impl Into<AuthPolicy>) -> Result<ServiceApp, ConfigError> {
    let mut options = RpcOptions::new().rpc_path("/");
    options.api_path = None;
    create_service(router, "rpc").with_auth(auth).with_rpc_options(options).build()
}

/// Like [`rpc`], as REST. It fails in the same cases.
pub fn rest(router: Router, auth: impl Into<AuthPolicy>) -> Result<ServiceApp, ConfigError> {
    let mut options = RpcOptions::new().api_path("/");
    options.rpc_path = None;
    create_service(router, "rest").with_auth(auth).with_rpc_options(options).build()
}
