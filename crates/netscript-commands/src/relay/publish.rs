//! One row's way to its sink.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use super::sink::ErasedSink;
use super::spans::{mark_delivered, open_spans};
use super::{Acceptance, Delivery, FailureClass, LeasedRow, OutboxStore, Shared};
use crate::Signal;
use crate::telemetry::{CommandSpan, contain, in_span};
use crate::text::is_label;

pub(super) enum Verdict {
    Published(Option<Acceptance>),
    Failed(FailureClass),
    /// A stop or the end of the lease kept the row from its sink.
    Unsent,
}

/// A row that waits to be settled.
pub(super) struct Finished {
    pub(super) id: String,
    pub(super) attempt: u32,
    pub(super) verdict: Verdict,
    /// Stays open until the settlement, which it covers.
    pub(super) span: Option<CommandSpan>,
}

impl<S: OutboxStore> Shared<S> {
    pub(super) async fn deliver(&self, leased: LeasedRow, signal: &Signal) -> Finished {
        let id = leased.row.id.clone();
        let attempt = u32::try_from(leased.attempt_count).unwrap_or(0);
        if signal.is_cancelled()
            || self.policy.sources.now().is_none_or(|now| now >= leased.claim_until)
        {
            return Finished { id, attempt, verdict: Verdict::Unsent, span: None };
        }
        let (mut delivery, sink) = match self.route(leased, attempt) {
            Ok(routed) => routed,
            Err(problem) => {
                contain(|| tracing::warn!(id, attempt, problem, "outbox row cannot be delivered"));
                return Finished {
                    id,
                    attempt,
                    verdict: Verdict::Failed(FailureClass::Misconfigured),
                    span: None,
                };
            }
        };

        let (relay_span, mut publish_span) = open_spans(&mut delivery, self.store.provider());
        let publishing = AssertUnwindSafe(sink.publish(&delivery, signal)).catch_unwind();
        let result = match in_span(&publish_span.span, publishing).await {
            Ok(Ok(Some(acceptance))) if !is_label(acceptance.identity()) => {
                Err(FailureClass::InvalidResponse.because("the acceptance has an invalid identity"))
            }
            Ok(result) => result,
            Err(_) => Err(FailureClass::Misconfigured.because("the sink panicked")),
        };
        let verdict = match result {
            Ok(acceptance) => {
                mark_delivered(&mut publish_span);
                Verdict::Published(acceptance)
            }
            Err(error) => {
                let class = (signal.is_cancelled().then_some(FailureClass::Timeout))
                    .or_else(|| FailureClass::named_by(&error))
                    .or_else(|| contain(|| (self.policy.classify)(&*error)))
                    .unwrap_or(FailureClass::Misconfigured);
                // Outside the spans, which must hold no id and no error text.
                contain(|| {
                    tracing::warn!(
                        id,
                        attempt,
                        class = class.name(),
                        error,
                        "outbox delivery failed"
                    )
                });
                Verdict::Failed(class)
            }
        };
        Finished { id, attempt, verdict, span: Some(relay_span) }
    }

    fn route(
        &self,
        leased: LeasedRow,
        attempt: u32,
    ) -> Result<(Delivery, &dyn ErasedSink), &'static str> {
        let delivery = Delivery::decode(leased.row).ok_or("its columns are invalid")?;
        let sink =
            self.policy.sinks.get(delivery.destination()).ok_or("no sink has its destination")?;
        if !(1..=self.policy.max_attempts).contains(&attempt) {
            return Err("it is out of attempts");
        }
        Ok((delivery, &**sink))
    }
}
