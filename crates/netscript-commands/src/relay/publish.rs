//! One row's way to its sink.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, timeout_at};

use super::failure::shortest_wait;
use super::lane::Lane;
use super::sink::ErasedSink;
use super::spans::{mark_delivered, open_spans};
use super::{Acceptance, Delivery, FailureClass, LeasedRow, OutboxStore, Shared};
use crate::telemetry::{CommandSpan, contain, in_span};
use crate::text::is_label;
use crate::{BoxError, Signal};

/// A row that waits for a slot.
pub(super) struct Leased {
    pub(super) row: LeasedRow,
    pub(super) key: Option<String>,
    pub(super) start_by: Instant,
    pub(super) expiry: Instant,
}

impl Leased {
    pub(super) fn is_stale(&self) -> bool {
        Instant::now() >= self.start_by
    }
}

pub(super) enum Verdict {
    Published(Option<Acceptance>),
    /// With the least time to wait before another attempt, if there is to be one.
    Failed(FailureClass, Option<Duration>),
    /// A stop or the end of the lease kept the row from its sink, or a stop cut that short.
    Unsent,
}

/// A row that waits to be settled.
pub(super) struct Finished {
    pub(super) id: String,
    pub(super) token: String,
    pub(super) attempt: u32,
    pub(super) verdict: Verdict,
    /// Stays open until the settlement, which it covers.
    pub(super) span: Option<CommandSpan>,
    pub(super) expiry: Instant,
    /// A write of it has failed, which may have committed all the same.
    pub(super) is_repeat: bool,
}

impl<S: OutboxStore> Shared<S> {
    pub(super) async fn deliver(&self, lane: &Lane, leased: Leased, caller: &Signal) -> Finished {
        let mut finished = Finished {
            id: leased.row.row.id.clone(),
            token: leased.row.claim_token.clone(),
            attempt: u32::try_from(leased.row.attempt_count).unwrap_or(0),
            verdict: Verdict::Unsent,
            span: None,
            expiry: leased.expiry,
            is_repeat: false,
        };
        let _slot = timeout_at(leased.start_by, lane.slots.acquire()).await;
        if self.is_halted(caller)
            || leased.is_stale()
            || self.policy.sources.now().is_none_or(|now| now >= leased.row.claim_until)
        {
            return finished;
        }

        let (id, attempt, expiry) = (&finished.id, finished.attempt, leased.expiry);
        let destination = &lane.name;
        let (mut delivery, sink) = match self.route(lane, leased, attempt) {
            Ok(routed) => routed,
            Err(problem) => {
                contain(|| {
                    tracing::warn!(
                        id,
                        destination,
                        attempt,
                        problem,
                        "outbox row cannot be delivered"
                    )
                });
                finished.verdict =
                    Verdict::Failed(FailureClass::Misconfigured, Some(Duration::ZERO));
                return finished;
            }
        };

        let (relay_span, mut publish_span) = open_spans(&mut delivery, self.store.provider());
        let signal = self.stop.child();
        let signalling = async {
            let _ = timeout_at(expiry, caller.cancelled()).await;
            signal.cancel();
            pending().await
        };
        let result = tokio::select! {
            biased;
            result = in_span(&publish_span.span, publish(sink, &delivery, &signal)) => result,
            never = signalling => never,
        };
        finished.verdict = match result {
            Ok(acceptance) => {
                mark_delivered(&mut publish_span);
                Verdict::Published(acceptance)
            }
            Err(_) if self.is_halted(caller) => Verdict::Unsent,
            Err(error) => {
                let class = (signal.is_cancelled().then_some(FailureClass::Timeout))
                    .or_else(|| FailureClass::named_by(&error))
                    .or_else(|| contain(|| (self.policy.classify)(&*error)))
                    .unwrap_or(FailureClass::Misconfigured);
                // Outside the spans, which must hold no id and no error text.
                contain(|| {
                    let class = class.name();
                    tracing::warn!(id, destination, attempt, class, error, "outbox delivery failed")
                });
                Verdict::Failed(class, shortest_wait(&error))
            }
        };
        Finished { span: Some(relay_span), ..finished }
    }

    fn route<'a>(
        &'a self,
        lane: &'a Lane,
        leased: Leased,
        attempt: u32,
    ) -> Result<(Delivery, &'a dyn ErasedSink), &'static str> {
        let mut delivery = Delivery::decode(leased.row.row).ok_or("its columns are invalid")?;
        (delivery.key, delivery.service) = (leased.key, self.service().map(str::to_owned));
        // A store of the user's own may lease the rows of any destination.
        let mut lanes = [lane].into_iter().chain(&self.lanes);
        let lane = lanes.find(|lane| lane.name == delivery.destination());
        let lane = lane.ok_or("no sink has its destination")?;
        if !(1..=self.policy.max_attempts).contains(&attempt) {
            return Err("it is out of attempts");
        }
        Ok((delivery, &*lane.sink))
    }
}

async fn publish(
    sink: &dyn ErasedSink,
    delivery: &Delivery,
    signal: &Signal,
) -> Result<Option<Acceptance>, BoxError> {
    match AssertUnwindSafe(sink.publish(delivery, signal)).catch_unwind().await {
        Ok(Ok(Some(acceptance))) if !is_label(acceptance.identity()) => {
            Err(FailureClass::InvalidResponse.because("the acceptance has an invalid identity"))
        }
        Ok(result) => result,
        Err(_) => Err(FailureClass::Misconfigured.because("the sink panicked")),
    }
}
