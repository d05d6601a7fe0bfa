use futures_util::future::BoxFuture;

use crate::store::OutboxRow;
use crate::text::{is_bounded, is_storable};
use crate::{BoxError, CanonicalJson, Signal, Timestamp, TraceContext};

/// Where messages go.
pub trait Sink: Send + Sync + 'static {
    /// Sends one message, and returns only when the receiver has it for good.
    ///
    /// Give up soon after `signal` is cancelled: the relay is stopping or the lease has ended,
    /// and it waits for this call. Fail with a [`FailureClass`](super::FailureClass) to name the class yourself.
    fn publish(
        &self,
        delivery: &Delivery,
        signal: &Signal,
    ) -> impl Future<Output = Result<Option<Acceptance>, BoxError>> + Send;
}

type Publishing<'a> = BoxFuture<'a, Result<Option<Acceptance>, BoxError>>;

pub(super) trait ErasedSink: Send + Sync {
    fn publish<'a>(&'a self, delivery: &'a Delivery, signal: &'a Signal) -> Publishing<'a>;
}

impl<S: Sink> ErasedSink for S {
    fn publish<'a>(&'a self, delivery: &'a Delivery, signal: &'a Signal) -> Publishing<'a> {
        // Called inside the future, so that whoever contains its panics contains them all.
        Box::pin(async move { Sink::publish(self, delivery, signal).await })
    }
}

/// One message, as a sink gets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub(super) row: OutboxRow,
    payload: CanonicalJson,
    pub(super) trace: Option<TraceContext>,
    pub(super) key: Option<String>,
    /// The service of the relay.
    pub(crate) service: Option<String>,
}

impl Delivery {
    /// Checks a row, which anyone with access to the table may have written.
    pub(super) fn decode(row: OutboxRow) -> Option<Self> {
        let origin = &row.origin;
        let strings = [
            &row.id,
            &origin.execution_id,
            &row.destination,
            &row.topic,
            &row.dedupe_key,
            &origin.correlation_id,
        ];
        if !strings.iter().all(|text| is_bounded(text))
            || !is_storable(&origin.command_name, 1..=128)
            || origin.command_version < 1
        {
            return None;
        }
        let trace = match (&row.traceparent, &row.tracestate) {
            (Some(parent), state) => Some(TraceContext::new(parent, state.as_deref()).ok()?),
            (None, Some(_)) => return None,
            (None, None) => None,
        };
        Some(Self {
            payload: CanonicalJson::parse(&row.payload_json).ok()?,
            trace,
            row,
            key: None,
            service: None,
        })
    }

    /// The id of the outbox row or the event, which is what a redrive takes.
    pub fn id(&self) -> &str {
        &self.row.id
    }

    /// The name of the sink or the subscription.
    pub fn destination(&self) -> &str {
        &self.row.destination
    }

    /// The kind of message.
    pub fn topic(&self) -> &str {
        &self.row.topic
    }

    /// The key that orders an event, if it has one.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The payload, as text and as a value.
    pub fn payload(&self) -> &CanonicalJson {
        &self.payload
    }

    /// The same on every attempt: pass it on, so that the receiver can drop repeats.
    pub fn dedupe_key(&self) -> &str {
        &self.row.dedupe_key
    }

    /// The correlation id of the request that wrote the message.
    pub fn correlation_id(&self) -> &str {
        &self.row.origin.correlation_id
    }

    /// The trace context to pass on.
    pub fn trace(&self) -> Option<&TraceContext> {
        self.trace.as_ref()
    }
}

/// The receiver's own durable reference to a message, which is stored with the row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acceptance {
    identity: String,
    accepted_at: Timestamp,
}

impl Acceptance {
    /// An identity that is blank, over 256 bytes or holds NUL fails as `invalid_response`.
    pub fn new(identity: impl Into<String>, accepted_at: Timestamp) -> Self {
        Self { identity: identity.into(), accepted_at }
    }

    /// The reference, such as a job's id.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// When the receiver took the message.
    pub fn accepted_at(&self) -> Timestamp {
        self.accepted_at
    }
}

/// Runs `work` until it ends or `signal` is cancelled.
#[cfg(any(feature = "nats", feature = "webhook"))]
pub(super) async fn unless_cancelled<T>(
    signal: &Signal,
    work: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, BoxError> {
    tokio::select! {
        biased;
        result = work => result,
        () = signal.cancelled() => Err(super::FailureClass::Timeout.into()),
    }
}
