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
#[cfg(feature = "otel")]
mod propagation;
#[cfg(feature = "otel")]
mod request;

#[cfg(not(feature = "otel"))]
pub(crate) use disabled::*;
#[cfg(feature = "otel")]
pub(crate) use {
    export::{flush, layer},
    metrics::record_saturation,
    propagation::current_trace_headers,
    request::RequestTrace,
};

use tracing::Span;
use tracing::field::Empty;

/// The span around a request. It names the request in log lines, and can become its server span.
pub(crate) fn request_span(request_id: &str) -> Span {
    tracing::info_span!("request", requestId = request_id, traceId = Empty, otel.kind = Empty)
}
