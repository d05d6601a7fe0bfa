use std::fmt;

use http::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Secrets;
use crate::consumer::{Arrival, Unconsumed};
use crate::{BoxError, Consumer, SetupError, Signal, Store, Timestamp, TraceContext};

/// How far a request's time may be from ours, so that a recorded one cannot be sent again later.
const TOLERANCE_SECONDS: u64 = 5 * 60;

/// Feeds a [`Consumer`] with signed webhooks, from a [`WebhookSink`](super::WebhookSink) or any
/// other sender that follows Standard Webhooks. A service serves it through `with_webhook`.
pub struct WebhookReceiver<S: Store> {
    secrets: Secrets,
    consumer: Consumer<S>,
}

#[derive(Deserialize)]
struct Body<'a> {
    r#type: String,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

impl<S: Store> WebhookReceiver<S> {
    /// Fails unless the secret is `whsec_`, then the key in base64. During a rotation, give
    /// several with spaces or commas between them: any of them may have signed.
    pub fn new(secret: &str, consumer: Consumer<S>) -> Result<Self, SetupError> {
        consumer.check()?;
        Ok(Self { secrets: Secrets::parse(secret)?, consumer })
    }

    /// Checks one request to `service` and consumes its event. A repeat succeeds with no effect, and
    /// so does a topic that the consumer does not handle. Fails if the request is not properly
    /// signed or cannot be read, or if the store or the handler fails.
    pub async fn receive(
        &self,
        service: &str,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<(), ReceiveError> {
        let header = |name| str::from_utf8(headers.get(name)?.as_bytes()).ok();
        let required = ["webhook-id", "webhook-timestamp", "webhook-signature"];
        let [Some(id), Some(timestamp), Some(signatures)] =
            required.map(|name| header(name).filter(|value| !value.is_empty()))
        else {
            return Err(ReceiveError::Unsigned(
                "Send webhook-id, webhook-timestamp and webhook-signature",
            ));
        };
        let now = Timestamp::now().unix_millis() / 1000;
        if !timestamp.parse().is_ok_and(|sent| now.abs_diff(sent) <= TOLERANCE_SECONDS) {
            return Err(ReceiveError::Unsigned(
                "webhook-timestamp must be in Unix seconds, and within 5 minutes of now",
            ));
        }
        if !self.secrets.verify(id.as_bytes(), timestamp, body, signatures) {
            return Err(ReceiveError::Unsigned("No signature matches a secret"));
        }

        let Body { r#type: topic, data } = serde_json::from_slice(body).map_err(|error| {
            ReceiveError::Malformed(format!(
                "The body must be JSON with `type` and `data`: {error}"
            ))
        })?;
        let arrival = Arrival {
            id,
            topic: &topic,
            payload: data.map_or("null", RawValue::get),
            correlation_id: id,
            trace: TraceContext::from_headers(header("traceparent"), header("tracestate")),
            service: Some(service),
        };
        match self.consumer.receive(arrival, &Signal::new()).await {
            Ok(()) | Err(Unconsumed::UnknownTopic) => Ok(()),
            Err(Unconsumed::Unreadable(problem)) => Err(ReceiveError::Malformed(problem)),
            Err(Unconsumed::Store(failure)) if failure.is_retryable() => Err(ReceiveError::Busy),
            Err(Unconsumed::Store(failure)) => Err(ReceiveError::Failed(failure.into())),
            Err(Unconsumed::Handler(error)) => Err(ReceiveError::Failed(error)),
        }
    }
}

impl<S: Store> fmt::Debug for WebhookReceiver<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WebhookReceiver").field(&self.consumer).finish()
    }
}

/// Why a webhook had no effect. Its sender should try again in each case.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReceiveError {
    /// A 401, with what the sender has to mend.
    Unsigned(&'static str),
    /// A 400, with what the sender has to mend.
    Malformed(String),
    /// A 503: the database is unavailable, or a copy of the event is being consumed.
    Busy,
    /// A 500, with the cause for the log.
    Failed(BoxError),
}

impl fmt::Display for ReceiveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsigned(problem) => problem,
            Self::Malformed(problem) => problem,
            Self::Busy => "The event cannot be stored now",
            Self::Failed(_) => "The consumer failed",
        })
    }
}

impl std::error::Error for ReceiveError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Failed(cause) => Some(&**cause),
            _ => None,
        }
    }
}
