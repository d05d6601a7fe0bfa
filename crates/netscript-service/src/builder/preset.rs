//! The fully configured service.

use std::fmt;
use std::sync::Arc;

use super::{ServiceBuilder, ServiceConfig, Step, create_service};
use crate::auth::AuthPolicy;
use crate::observe::logging::LoggerOptions;
use crate::operations::database::{self, Client};
use crate::{
    Cors, Database, DocsOptions, HealthCheck, HealthOptions, Middleware, OpenApiOptions, Router,
    RpcOptions,
};

/// A service with CORS, logging, health, service info, guards, RPC, REST, OpenAPI and docs.
///
/// Await it to serve. It is a [`ServiceBuilder`], so it can also be extended, built and mounted.
///
/// ```no_run
/// # use netscript_service::prelude::*;
/// # #[tokio::main] async fn main() -> Result<(), BoxError> {
/// # let router = Router::new();
/// let options = ServiceOptions::new("status", AuthPolicy::public("It shows only public data"));
/// define_service(router, options).port_from_env(3000).with_body_limit(1 << 20).await?.wait().await?;
/// # Ok(()) }
/// ```
pub fn define_service(router: Router, options: ServiceOptions) -> ServiceBuilder {
    let ServiceOptions {
        config,
        auth,
        cors,
        logger,
        layers,
        openapi,
        docs,
        rpc,
        health,
        databases,
    } = options;
    let mut service =
        create_service(router, config).with_auth(auth).with_cors(cors).with_logger_options(logger);
    service.steps.extend(layers);
    with_checked_database(service, &databases)
        .with_openapi_options(openapi)
        .with_docs_options(docs)
        .with_rpc_options(rpc)
        .with_service_info()
        .with_health_options(health)
}

fn with_checked_database(service: ServiceBuilder, clients: &[Client]) -> ServiceBuilder {
    let provider = database::provider();
    let Some(client) = Client::choose(clients, provider.as_deref()) else { return service };
    let (starting, stopping, watched) = (client.clone(), client.clone(), clients.to_vec());
    watched.iter().for_each(|client| client.watch(&service.config.name));
    service
        .with_dependency(HealthCheck::database(client.clone()).named(client.check_name()))
        .on_startup(async move || {
            database::verify(&starting, provider.as_deref()).await;
            Ok(())
        })
        .on_shutdown(async move |_| {
            drop(watched);
            stopping.disconnect().await
        })
}

/// The options of the parts that [`define_service`] adds. The rest are set on its builder.
#[must_use]
pub struct ServiceOptions {
    config: ServiceConfig,
    auth: AuthPolicy,
    cors: Cors,
    logger: LoggerOptions,
    layers: Vec<Step>,
    openapi: OpenApiOptions,
    docs: DocsOptions,
    rpc: RpcOptions,
    health: HealthOptions,
    databases: Vec<Client>,
}

impl ServiceOptions {
    /// A service with this name and this posture.
    pub fn new(name: impl Into<String>, auth: impl Into<AuthPolicy>) -> Self {
        Self {
            config: ServiceConfig::new(name),
            auth: auth.into(),
            cors: Cors::new(),
            logger: LoggerOptions::new(),
            layers: Vec::new(),
            openapi: OpenApiOptions::new(),
            docs: DocsOptions::new(),
            rpc: RpcOptions::new(),
            health: HealthOptions::new(),
            databases: Vec::new(),
        }
    }

    /// Sets the version that health, service info and OpenAPI show.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { config: self.config.version(version), ..self }
    }

    /// Replaces the CORS policy, which by default reads `NETSCRIPT_CORS_ORIGINS`.
    pub fn cors(self, cors: Cors) -> Self {
        Self { cors, ..self }
    }

    /// Configures request logging.
    pub fn logger(self, logger: LoggerOptions) -> Self {
        Self { logger, ..self }
    }

    /// Adds a tower layer after logging, where it also covers the health and info routes.
    pub fn layer(mut self, layer: impl Middleware) -> Self {
        self.layers.push(Step::Layer(Box::new(layer)));
        self
    }

    /// Configures the OpenAPI document.
    pub fn openapi(self, openapi: OpenApiOptions) -> Self {
        Self { openapi, ..self }
    }

    /// Configures the docs page.
    pub fn docs(self, docs: DocsOptions) -> Self {
        Self { docs, ..self }
    }

    /// Configures the RPC and REST mounts.
    pub fn rpc(self, rpc: RpcOptions) -> Self {
        Self { rpc, ..self }
    }

    /// Configures the health routes.
    pub fn health(self, health: HealthOptions) -> Self {
        Self { health, ..self }
    }

    /// Checks this client at start-up and in the health routes, and disconnects it at shutdown.
    pub fn database(self, database: impl Database) -> Self {
        Self { databases: vec![Client { key: None, database: Arc::new(database) }], ..self }
    }

    /// Adds one of several clients. Only one is treated as by [`database`](Self::database): that
    /// whose key is the provider in `DB_PROVIDER` or `DATABASE_PROVIDER`, or else the first.
    pub fn named_database(mut self, key: impl Into<String>, database: impl Database) -> Self {
        self.databases.push(Client { key: Some(key.into()), database: Arc::new(database) });
        self
    }
}

impl fmt::Debug for ServiceOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceOptions").field("config", &self.config).finish_non_exhaustive()
    }
}
