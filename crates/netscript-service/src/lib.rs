//! One typed contract becomes an oRPC-compatible RPC endpoint, REST, OpenAPI and docs.
//!
//! ```no_run
#![doc = include_str!("../examples/hello.rs")]
//! ```
//!
//! There are three ways in, each built on the next:
//!
//! - [`define_service`] is a fully configured service.
//! - [`create_service`] is a builder with nothing on.
//! - [`handlers`] are pieces that mount alone in any axum or tower app.

// Each of these uses only those above it.
mod support;

mod routing;

mod observe;

pub mod kv;

mod operations;

pub mod auth;

pub mod rate_limit;

mod invoke;

mod transport;

mod listener;

pub mod client;

#[cfg(feature = "commands")]
pub mod commands;

mod builder;

pub use builder::{
    ServiceBuilder, ServiceConfig, ServiceOptions, create_service, define_service, handlers,
};
pub use invoke::RequestId;
pub use listener::RunningService;
#[cfg(feature = "tls")]
pub use listener::Tls;
pub use netscript_core::{
    Access, Authentication, BigInt, BoxError, ConfigError, Context, Contract, Cookie,
    CredentialSource, Date, DateError, Error, ErrorDeclaration, ErrorMapper, ErrorSet, Event,
    EventSender, Events, File, FromCall, Input, Issue, Next, Omittable, OpenApiOptions, Output,
    Patch, PathSegment, Principal, Problem, ProblemDetails, Procedure, ProcedureError,
    ProcedureInfo, ProcedureResult, Reply, RestFailure, Router, SameSite, Scheme, Topic,
    Undeclared,
};
pub use netscript_macros::{ServiceProcedureError as ProcedureError, service_contract as contract};
pub use observe::logging;
pub use observe::telemetry::PoolUsage;
pub use operations::{
    Database, Health, HealthCheck, HealthOptions, ShutdownReason, ShutdownReport, StartError,
    UncleanShutdown, runtime_host,
};
pub use routing::{MatchedProcedure, RouteMethod, RpcOptions, WebSocketOptions, rpc_path};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use sqlx;
pub use support::{InternalError, Transport};
#[cfg(feature = "mcp")]
pub use transport::mcp::McpOptions;
pub use transport::{
    BodyLimitLayer, Cors, DocsOptions, InnerService, Middleware, ResponseFuture, ServiceApp, Theme,
};
pub use {axum, bytes, http, schemars, serde, serde_json, tower, tracing};

/// What nearly every service needs.
pub mod prelude {
    pub use std::sync::Arc;

    // `schemars::JsonSchema` names a trait and a derive, and only a glob lets ours replace the derive.
    mod schema_trait {
        pub use schemars::JsonSchema;
    }
    pub use netscript_macros::ServiceJsonSchema as JsonSchema;
    pub use schema_trait::*;
    pub use serde::{Deserialize, Serialize};

    pub use crate::auth::{AuthPolicy, ContractAuthorizer};
    pub use crate::client::{ClientError, ClientOptions};
    pub use crate::{
        Access, BigInt, BoxError, ConfigError, Context, Contract, Date, Error, Event, Events, File,
        FromCall, Issue, Next, Omittable, OpenApiOptions, Patch, Principal, Procedure,
        ProcedureError, Router, RpcOptions, ServiceOptions, Topic, contract, create_service,
        define_service,
    };
}

type Request = http::Request<axum::body::Body>;
type Response = http::Response<axum::body::Body>;

/// Compiles the samples in the manual.
#[cfg(all(doctest, feature = "client", feature = "jwt", feature = "nats", feature = "otel"))]
#[cfg(all(feature = "postgres", feature = "redis", feature = "sqlite", feature = "webhook"))]
#[cfg(feature = "compression")]
#[cfg(feature = "mcp")]
#[cfg(feature = "prometheus")]
mod manual {
    macro_rules! pages {
        ($($name:ident = $path:literal),*) => {$(
            #[doc = include_str!(concat!("../../../", $path, ".md"))]
            mod $name {}
        )*};
    }
    pages! {
        readme = "README",
        auth = "docs/auth",
        client = "docs/client",
        commands = "docs/commands",
        contracts = "docs/contracts",
        deployment = "docs/deployment",
        errors = "docs/errors",
        events = "docs/events",
        files = "docs/files",
        from_typescript = "docs/from-typescript",
        jwt = "docs/jwt",
        limits = "docs/limits",
        mcp = "docs/mcp",
        openapi = "docs/openapi",
        operations = "docs/operations",
        protocols = "docs/protocols",
        rate_limits = "docs/rate-limits",
        recipe_authenticator = "docs/recipes/authenticator",
        recipe_jobs = "docs/recipes/jobs",
        recipe_pagination = "docs/recipes/pagination",
        recipe_sessions = "docs/recipes/sessions",
        recipe_testing = "docs/recipes/testing",
        recipe_uploads = "docs/recipes/uploads",
        relay = "docs/relay",
        services = "docs/services",
        telemetry = "docs/telemetry",
        typescript = "docs/typescript",
        websocket = "docs/websocket"
    }
}
