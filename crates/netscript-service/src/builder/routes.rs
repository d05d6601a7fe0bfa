//! What is served behind the guards.

use std::convert::Infallible;

use axum::handler::Handler;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any, any_service};

use super::ServiceBuilder;
use crate::routing::{RawRoute, prefix};
use crate::{ConfigError, DocsOptions, OpenApiOptions, Request, RouteMethod, RpcOptions};

impl ServiceBuilder {
    /// Serves the router as RPC under `/api/rpc` and as REST under `/api`.
    pub fn with_rpc(mut self) -> Self {
        self.rpc.get_or_insert_default();
        self
    }

    /// [`with_rpc`](Self::with_rpc), with options that replace any earlier ones.
    pub fn with_rpc_options(self, options: RpcOptions) -> Self {
        Self { rpc: Some(options), ..self }
    }

    /// Serves the OpenAPI document at `/api/openapi.json`.
    pub fn with_openapi(mut self) -> Self {
        self.openapi.get_or_insert_default();
        self
    }

    /// [`with_openapi`](Self::with_openapi), with options that replace any earlier ones.
    pub fn with_openapi_options(self, options: OpenApiOptions) -> Self {
        Self { openapi: Some(options), ..self }
    }

    /// Serves the docs page at `/api/docs`. It works offline.
    pub fn with_docs(mut self) -> Self {
        self.docs.get_or_insert_default();
        self
    }

    /// [`with_docs`](Self::with_docs), with options that replace any earlier ones.
    pub fn with_docs_options(self, options: DocsOptions) -> Self {
        Self { docs: Some(options), ..self }
    }

    /// Names the prefix that a host or a proxy strips before requests get here, so that the docs
    /// page and OpenAPI can link through it. Under axum's `nest_service` it is found without this.
    pub fn with_base_path(mut self, path: &str) -> Self {
        self.base_path = self.checked(prefix(path));
        self
    }

    /// Adds a plain axum handler. `path` can have `{name}` and a final `{+name}`, or end in `/*`.
    ///
    /// It can extract `Extension<Principal>`, `Extension<RequestId>` and `ConnectInfo<SocketAddr>`,
    /// and fail with an [`InternalError`](crate::InternalError).
    pub fn route<T: 'static>(
        self,
        method: RouteMethod,
        path: &str,
        handler: impl Handler<T, ()>,
    ) -> Self {
        self.raw_route(method, path, any(handler))
    }

    /// Like [`route`](Self::route), for a tower service or a handler that has been given its state.
    pub fn route_service<S>(self, method: RouteMethod, path: &str, service: S) -> Self
    where
        S: tower::Service<
                Request,
                Response: IntoResponse + 'static,
                Error = Infallible,
                Future: Send,
            >,
        S: Clone + Send + Sync + 'static,
    {
        self.raw_route(method, path, any_service(service))
    }

    /// Replaces the body limit, upwards or downwards, for the raw routes that have been added with
    /// this `path`. Above 16 MiB, a body of unknown length reaches the handler as it arrives.
    pub fn route_body_limit(mut self, path: &str, max_bytes: usize) -> Self {
        let mut routes = self.raw_routes.iter_mut().filter(|it| it.template == path).peekable();
        let problem = match routes.peek() {
            None => "add the raw route first, with the same path",
            Some(_) if max_bytes == 0 => "it must be at least 1 byte",
            Some(_) => {
                routes.for_each(|route| route.body_limit = Some(max_bytes));
                return self;
            }
        };
        self.mistake
            .get_or_insert(ConfigError::new(format!("the body limit of `{path}`: {problem}")));
        self
    }

    /// Serves the process's metrics to Prometheus at `GET /metrics`. That is a raw route, which
    /// anyone may read unless the auth policy [protects](crate::auth) its path.
    #[cfg(feature = "prometheus")]
    pub fn with_metrics(mut self) -> Self {
        const PATH: &str = "/metrics";
        if std::mem::replace(&mut self.has_metrics, true) {
            return self;
        }
        match self.checked(crate::observe::telemetry::Prometheus::start()) {
            Some(metrics) => self.route(RouteMethod::Get, PATH, async move || metrics.scrape()),
            None => self,
        }
    }

    fn raw_route(mut self, method: RouteMethod, path: &str, handler: MethodRouter) -> Self {
        let route = RawRoute::new(method, path, handler).and_then(|route| {
            match self.raw_routes.iter().any(|earlier| earlier.hides(&route)) {
                true => Err(ConfigError::new(format!(
                    "the route `{path}` is added twice for one method"
                ))),
                false => Ok(route),
            }
        });
        let route = self.checked(route);
        self.raw_routes.extend(route);
        self
    }
}
