//! Spans that hold no identity or payload, and that a failing subscriber cannot turn into a
//! failing command.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;

use tracing::Span;

/// Runs `work`, and gives `None` if it panics.
pub(crate) fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// What a span says of its command from the start.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) name: &'a str,
    pub(crate) version: i64,
    pub(crate) provider: &'static str,
    pub(crate) isolation: &'static str,
}

/// Opens a [`CommandSpan`]. A macro, since `tracing` wants a span's name at its call site.
macro_rules! command_span {
    ($name:literal, $kind:literal, $subject:expr, $ending:expr) => {{
        use tracing::field::Empty;
        let subject: $crate::telemetry::Subject<'_> = $subject;
        $crate::telemetry::CommandSpan::open($ending, || {
            tracing::info_span!(
                $name,
                otel.kind = $kind,
                otel.status_code = Empty,
                netscript.command.name = subject.name,
                netscript.command.definition.version = subject.version,
                netscript.command.store.provider = subject.provider,
                netscript.command.isolation = subject.isolation,
                netscript.command.outcome = Empty,
                netscript.command.idempotency = Empty,
                netscript.command.audit.count = Empty,
                netscript.command.outbox.count = Empty,
                "error.type" = Empty,
            )
        })
    }};
}
pub(crate) use command_span;

/// What a span says when it closes.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub(crate) outcome: &'static str,
    pub(crate) idempotency: &'static str,
    /// The audit and outbox counts, which only a success has.
    pub(crate) records: Option<(usize, usize)>,
    pub(crate) error_type: Option<&'static str>,
}

/// A span that records its `ending` when dropped, so that a dropped future reports one too.
pub(crate) struct CommandSpan {
    pub(crate) span: Span,
    pub(crate) ending: Ending,
}

impl CommandSpan {
    pub(crate) fn open(ending: Ending, open: impl FnOnce() -> Span) -> Self {
        Self { span: contain(open).unwrap_or_else(Span::none), ending }
    }
}

impl Drop for CommandSpan {
    fn drop(&mut self) {
        let span = std::mem::replace(&mut self.span, Span::none());
        let Ending { outcome, idempotency, records, error_type } = self.ending;
        contain(|| {
            span.record("otel.status_code", if records.is_some() { "OK" } else { "ERROR" });
            span.record("netscript.command.outcome", outcome);
            span.record("netscript.command.idempotency", idempotency);
            span.record("error.type", error_type);
            if let Some((audit, outbox)) = records {
                // Signed, or OpenTelemetry would export the counts as text.
                span.record("netscript.command.audit.count", audit as i64);
                span.record("netscript.command.outbox.count", outbox as i64);
            }
        });
        contain(|| drop(span));
    }
}

/// Polls `work` inside `span`, like `Instrument`, but outlives a subscriber that panics.
pub(crate) async fn in_span<T>(span: &Span, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|cx| {
        let entered = contain(|| span.enter());
        let poll = work.as_mut().poll(cx);
        contain(|| drop(entered));
        poll
    })
    .await
}
