//! W3C trace context, coming in and going out.

use std::collections::HashMap;

use http::HeaderMap;
use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";

/// The caller's span if the request names a valid one, or else that of a host which mounts us.
pub(super) fn parent_of(headers: &HeaderMap) -> Context {
    let sent = [TRACEPARENT, TRACESTATE].map(|name| {
        let lines = headers.get_all(name).iter().filter_map(|line| line.to_str().ok());
        (name.to_owned(), lines.collect::<Vec<_>>().join(","))
    });
    let sent: HashMap<_, _> = sent.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    TraceContextPropagator::new().extract_with_context(&current_context(), &sent)
}

/// The `traceparent` and `tracestate` that continue the trace from the current span.
pub(crate) fn current_trace_headers() -> Option<(String, Option<String>)> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&current_context(), &mut headers);
    let state = headers.remove(TRACESTATE).filter(|state| !state.is_empty());
    Some((headers.remove(TRACEPARENT)?, state))
}

/// The current span has no context if it is one that only the log sees.
fn current_context() -> Context {
    Some(Span::current().context())
        .filter(Context::has_active_span)
        .unwrap_or_else(Context::current)
}

#[cfg(test)]
mod tests {
    use opentelemetry::trace::TracerProvider;
    use opentelemetry_sdk::trace::SdkTracerProvider;
    use tracing_subscriber::layer::SubscriberExt;

    use super::*;

    #[test]
    fn outgoing_headers_continue_the_callers_trace_from_the_current_span() {
        let tracer = SdkTracerProvider::builder().build().tracer("test");
        let layer = tracing_opentelemetry::layer().with_tracer(tracer);
        let _guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
        assert_eq!(current_trace_headers(), None);

        let trace = "4bf92f3577b34da6a3ce929d0e0e4736";
        let mut headers = HeaderMap::new();
        headers.insert(TRACEPARENT, format!("00-{trace}-00f067aa0ba902b7-01").parse().unwrap());
        headers.append(TRACESTATE, "a=1".parse().unwrap());
        headers.append(TRACESTATE, "b=2".parse().unwrap());
        let span = tracing::info_span!("server");
        span.set_parent(parent_of(&headers)).unwrap();
        let id = span.context().span().span_context().span_id();
        let expected = (format!("00-{trace}-{id}-01"), Some("a=1,b=2".into()));
        assert_eq!(span.in_scope(current_trace_headers), Some(expected));
    }
}
