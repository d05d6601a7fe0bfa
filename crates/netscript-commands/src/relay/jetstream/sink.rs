use std::fmt;
use std::time::Duration;

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::{HeaderMap, HeaderValue, jetstream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{KEY_HEADER, connect, is_subject};
use crate::relay::sink::unless_cancelled;
use crate::relay::{Acceptance, Delivery, FailureClass, Sink};
use crate::{BoxError, SetupError, Signal, Timestamp};

const TIMEOUT: Duration = Duration::from_secs(5);

/// Publishes each message to NATS JetStream, and waits up to five seconds for the stream's ack.
///
/// The subject is `<prefix>.<topic>`, the body is the payload, and `Nats-Msg-Id` is the dedupe
/// key. The row's acceptance is `<stream>:<sequence>`. The stream is yours to create.
#[derive(Clone)]
pub struct NatsSink {
    jetstream: jetstream::Context,
    prefix: String,
}

impl NatsSink {
    /// A sink for a `nats://` or `tls://` URL, which may hold `user:password@` or `token@`.
    ///
    /// It connects in the background, so a service can start while the broker is down. Fails if the
    /// URL is invalid, or if the prefix is no subject or has a wildcard.
    pub async fn connect(url: &str, subject_prefix: &str) -> Result<Self, SetupError> {
        let jetstream = connect(url, subject_prefix).await?;
        Ok(Self { jetstream, prefix: subject_prefix.to_owned() })
    }

    async fn send(&self, delivery: &Delivery) -> Result<Option<Acceptance>, BoxError> {
        if !is_subject(delivery.topic()) {
            return Err(FailureClass::Misconfigured.because("the topic is not a NATS subject"));
        }
        let value = |text: &str| {
            text.parse::<HeaderValue>().map_err(|error| FailureClass::Misconfigured.because(error))
        };
        let mut headers = HeaderMap::new();
        headers.insert(NATS_MESSAGE_ID, value(delivery.dedupe_key())?);
        if let Some(key) = delivery.key() {
            headers.insert(KEY_HEADER, utf8_percent_encode(key, NON_ALPHANUMERIC).to_string());
        }
        for (name, text) in delivery.trace().iter().flat_map(|trace| trace.headers()) {
            // A trace that NATS cannot carry must not hold its message back.
            if let Ok(value) = value(text) {
                headers.insert(name, value);
            }
        }
        let subject = format!("{}.{}", self.prefix, delivery.topic());
        let acked = async {
            self.jetstream
                .publish_with_headers(subject, headers, delivery.payload().to_string().into())
                .await?
                .await
        };
        // The client's own timeout starts late: a publish can queue while it reconnects.
        let ack = tokio::time::timeout(TIMEOUT, acked)
            .await
            .map_err(|_| FailureClass::Timeout)?
            .map_err(classify)?;
        Ok(Some(Acceptance::new(format!("{}:{}", ack.stream, ack.sequence), Timestamp::now())))
    }
}

impl Sink for NatsSink {
    async fn publish(
        &self,
        delivery: &Delivery,
        signal: &Signal,
    ) -> Result<Option<Acceptance>, BoxError> {
        unless_cancelled(signal, self.send(delivery)).await
    }
}

impl fmt::Debug for NatsSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NatsSink").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

fn classify(error: PublishError) -> BoxError {
    let class = match error.kind() {
        PublishErrorKind::StreamNotFound => FailureClass::Misconfigured,
        PublishErrorKind::TimedOut => FailureClass::Timeout,
        PublishErrorKind::MaxAckPending => FailureClass::RateLimited,
        PublishErrorKind::MaxPayloadExceeded => FailureClass::Rejected,
        _ => FailureClass::Unavailable,
    };
    class.because(error)
}
