//! The `command.outbox.relay` span and its child, `command.outbox.publish`.

use super::Delivery;
use crate::store::Provider;
use crate::telemetry::{CommandSpan, Ending, Subject, command_span, contain};

const FAILED: Ending = Ending {
    outcome: "failed",
    idempotency: "claimed",
    records: None,
    error_type: Some("store_failure"),
};

/// Opens both spans, which read as failed until marked. With OpenTelemetry they continue the
/// stored trace, and the delivery takes the context of the inner one.
pub(super) fn open_spans(
    delivery: &mut Delivery,
    provider: Provider,
) -> (CommandSpan, CommandSpan) {
    let origin = &delivery.row.origin;
    let subject = Subject {
        name: &origin.command_name,
        version: origin.command_version,
        provider: provider.name(),
        isolation: "default",
    };

    let relay = command_span!("command.outbox.relay", "internal", subject, FAILED);
    #[cfg(feature = "otel")]
    contain(|| otel::set_parent(&relay.span, delivery.trace.as_ref()?));

    let entered = contain(|| relay.span.enter());
    let publish = command_span!("command.outbox.publish", "producer", subject, FAILED);
    contain(|| drop(entered));
    #[cfg(feature = "otel")]
    if let Some(context) = contain(|| otel::context_of(&publish.span)).flatten() {
        delivery.trace = Some(context);
    }
    (relay, publish)
}

pub(super) fn mark_delivered(span: &mut CommandSpan) {
    span.ending = Ending { outcome: "applied", records: Some((0, 1)), error_type: None, ..FAILED };
}

#[cfg(feature = "otel")]
mod otel {
    use opentelemetry::Context;
    use opentelemetry::trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId};
    use tracing::Span;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    use crate::TraceContext;

    pub(super) fn set_parent(span: &Span, stored: &TraceContext) -> Option<()> {
        let mut groups = stored.traceparent().split('-').skip(1);
        let trace_id = TraceId::from_hex(groups.next()?).ok()?;
        let span_id = SpanId::from_hex(groups.next()?).ok()?;
        let flags =
            TraceFlags::new(u8::from_str_radix(groups.next()?, 16).ok()?) & TraceFlags::SAMPLED;
        let state = stored.tracestate().and_then(|state| state.parse().ok()).unwrap_or_default();
        let parent = SpanContext::new(trace_id, span_id, flags, true, state);
        span.set_parent(Context::new().with_remote_span_context(parent)).ok()
    }

    /// `None` without an OpenTelemetry layer, since the ids are then zero.
    pub(super) fn context_of(span: &Span) -> Option<TraceContext> {
        let context =
            Some(span.context().span().span_context().clone()).filter(SpanContext::is_valid)?;
        let parent = format!(
            "00-{}-{}-{:02x}",
            context.trace_id(),
            context.span_id(),
            context.trace_flags()
        );
        let state = Some(context.trace_state().header()).filter(|state| !state.is_empty());
        TraceContext::new(&parent, state.as_deref()).ok()
    }
}
