use super::WebSocketOptions;
use crate::Router;

/// Where and how procedures are served.
#[derive(Clone, Debug)]
#[must_use]
pub struct RpcOptions {
    pub(crate) rpc_path: Option<String>,
    pub(crate) api_path: Option<String>,
    pub(super) aliases: Vec<String>,
    pub(super) deprecated_routes: Vec<(String, String)>,
    pub(super) rpc_router: Option<Router>,
    pub(crate) max_batch: Option<usize>,
    pub(crate) websocket: Option<WebSocketOptions>,
    pub(crate) trace_context: bool,
    pub(crate) debug: Option<bool>,
    pub(crate) redact_fields: Vec<String>,
}

impl RpcOptions {
    /// RPC under `/api/rpc` and REST under `/api`, without batches or sockets.
    pub fn new() -> Self {
        Self {
            rpc_path: Some("/api/rpc".into()),
            api_path: Some("/api".into()),
            aliases: Vec::new(),
            deprecated_routes: Vec::new(),
            rpc_router: None,
            max_batch: None,
            websocket: None,
            trace_context: true,
            debug: None,
            redact_fields: Vec::new(),
        }
    }

    /// Moves the RPC mount.
    pub fn rpc_path(self, path: impl Into<String>) -> Self {
        Self { rpc_path: Some(path.into()), ..self }
    }

    /// Moves the REST mount. The OpenAPI document and the docs stay under `/api`.
    pub fn api_path(self, path: impl Into<String>) -> Self {
        Self { api_path: Some(path.into()), ..self }
    }

    /// Mounts RPC again at an old path. Its first use logs a warning.
    pub fn alias(mut self, path: impl Into<String>) -> Self {
        self.aliases.push(path.into());
        self
    }

    /// Marks the RPC paths under `path_prefix` as deprecated; it rewrites nothing. Their first use
    /// logs a warning, and a procedure there without access metadata takes that of its counterpart
    /// under `replacement_prefix`.
    pub fn deprecated_route(
        mut self,
        path_prefix: impl Into<String>,
        replacement_prefix: impl Into<String>,
    ) -> Self {
        self.deprecated_routes.push((path_prefix.into(), replacement_prefix.into()));
        self
    }

    /// Serves another router over RPC. REST and OpenAPI keep the service's own.
    pub fn rpc_router(self, router: Router) -> Self {
        Self { rpc_router: Some(router), ..self }
    }

    /// Accepts batches of up to 10 calls, as oRPC's `BatchLinkPlugin` sends them.
    pub fn batching(self) -> Self {
        self.batching_up_to(10)
    }

    /// Accepts batches of up to `max_calls`.
    pub fn batching_up_to(self, max_calls: usize) -> Self {
        Self { max_batch: Some(max_calls), ..self }
    }

    /// Lets the RPC mount be upgraded, for the link of `@orpc/client/websocket`.
    pub fn websocket(self) -> Self {
        self.websocket_with(WebSocketOptions::new())
    }

    /// [`websocket`](Self::websocket), with options.
    pub fn websocket_with(self, options: WebSocketOptions) -> Self {
        Self { websocket: Some(options), ..self }
    }

    /// Whether handlers see `traceparent` and `tracestate`. They do by default.
    pub fn trace_context(self, trace_context: bool) -> Self {
        Self { trace_context, ..self }
    }

    /// Logs each call, with its redacted input, at the debug level. The default is on if
    /// `NETSCRIPT_DEBUG` is set.
    pub fn debug(self, debug: bool) -> Self {
        Self { debug: Some(debug), ..self }
    }

    /// Also redacts, in logs and spans, the keys of queries and inputs that contain one of these.
    pub fn redact_fields(mut self, fields: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.redact_fields.extend(fields.into_iter().map(|field| field.as_ref().to_lowercase()));
        self
    }
}

impl Default for RpcOptions {
    fn default() -> Self {
        Self::new()
    }
}
