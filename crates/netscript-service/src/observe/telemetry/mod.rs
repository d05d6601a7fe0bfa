//! OpenTelemetry spans and metrics. Without the feature `otel`, each hook does nothing.

#[cfg(feature = "otel")]
mod call;
#[cfg(feature = "otel")]
mod destination;
#[cfg(not(feature = "otel"))]
mod disabled;
#[cfg(feature = "otel")]
mod export;
#[cfg(feature = "otel")]
mod metrics;
#[cfg(all(feature = "otel", feature = "commands"))]
mod outbox;
#[cfg(feature = "otel")]
mod pools;
#[cfg(feature = "prometheus")]
mod prometheus;
#[cfg(feature = "otel")]
mod propagation;
#[cfg(feature = "otel")]
mod request;
#[cfg(feature = "otel")]
mod watched;

#[cfg(feature = "prometheus")]
pub(crate) use self::prometheus::Prometheus;
#[cfg(not(feature = "otel"))]
pub(crate) use disabled::*;
#[cfg(all(feature = "otel", feature = "commands"))]
pub(crate) use outbox::watch_outbox;
#[cfg(feature = "otel")]
pub(crate) use {
    export::{flush, layer},
    metrics::record_saturation,
    pools::watch_pool,
    propagation::current_trace_headers,
    request::RequestTrace,
};

use tracing::Span;
use tracing::field::Empty;

/// The span around a request. It names the request in log lines, and can become its server span.
pub(crate) fn request_span(request_id: &str) -> Span {
    tracing::info_span!("request", requestId = request_id, traceId = Empty, otel.kind = Empty)
}

/// How many connections a database pool has, for metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolUsage {
    used: u32,
    idle: u32,
    max: u32,
}

impl PoolUsage {
    /// A pool with `open` connections, of which `idle` are free, that may open `max`.
    pub const fn new(open: u32, idle: u32, max: u32) -> Self {
        Self { used: open.saturating_sub(idle), idle, max }
    }
}

/// What metrics ask of a database client.
pub(crate) trait Pool: Send + Sync {
    #[cfg_attr(not(feature = "otel"), allow(dead_code, reason = "only metrics ask"))]
    fn usage(&self) -> Option<PoolUsage>;
}
