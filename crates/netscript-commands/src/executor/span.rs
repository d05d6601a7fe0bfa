//! The `command.execute` span.

use tracing::Span;

use super::{Executed, Idempotency};
use crate::store::Provider;
use crate::telemetry::{CommandSpan, Ending, Subject, command_span};
use crate::{CommandError, Definition, EnvelopeReason, Failure, FailureKind, Isolation};

/// Reads as cancelled until it is closed, which is what a dropped future leaves behind.
pub(super) struct ExecuteSpan(CommandSpan);

impl ExecuteSpan {
    pub(super) fn open(definition: &Definition, provider: Provider) -> Self {
        let subject = Subject {
            name: definition.name(),
            version: definition.version().into(),
            provider: provider.name(),
            isolation: definition.isolation().map_or("default", Isolation::name),
        };
        let dropped = Ending {
            outcome: "cancelled",
            idempotency: Idempotency::for_key(definition.requires_key()).name(),
            records: None,
            error_type: Some(FailureKind::Aborted.name()),
        };
        Self(command_span!("command.execute", "internal", subject, dropped))
    }

    pub(super) fn parts(&mut self) -> (&Span, &mut Ending) {
        (&self.0.span, &mut self.0.ending)
    }

    pub(super) fn close<T, E>(mut self, result: &Result<Executed<T>, CommandError<E>>) {
        match result {
            Ok(executed) => {
                self.0.ending = Ending {
                    outcome: if executed.is_replayed() { "replayed" } else { "applied" },
                    idempotency: executed.idempotency.name(),
                    records: Some(executed.records),
                    error_type: None,
                }
            }
            Err(error) => self.close_failed(error.failure().map(Failure::kind)),
        }
    }

    /// `kind` is `None` for a handler's own error and for a panic.
    pub(super) fn close_failed(mut self, kind: Option<FailureKind>) {
        use FailureKind::*;

        let ending = &mut self.0.ending;
        ending.error_type = kind.map(FailureKind::name);
        ending.outcome = match kind {
            Some(OptimisticConflict) => "conflict",
            Some(Aborted) => "cancelled",
            Some(
                InvalidEnvelope(_)
                | UnsupportedCapability(_)
                | CodecFailure(_)
                | IdempotencyKeyReuse,
            ) => "rejected",
            _ => "failed",
        };
        ending.idempotency = match kind {
            Some(InvalidEnvelope(EnvelopeReason::IdempotencyRequired)) => "missing",
            Some(InProgress { .. }) => "busy",
            Some(IdempotencyKeyReuse) => "mismatch",
            _ => ending.idempotency,
        };
    }
}
