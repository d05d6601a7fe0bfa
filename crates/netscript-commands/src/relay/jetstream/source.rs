use std::fmt;
use std::time::Duration;

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use async_nats::jetstream::{self, Message};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use percent_encoding::percent_decode_str;
use tokio::time::sleep;

use super::{KEY_HEADER, connect};
use crate::relay::queue::{Importer, Remote};
use crate::store::{EventRow, Origin};
use crate::telemetry::contain;
use crate::text::{bounded_name, sha256};
use crate::{BoxError, CanonicalJson, SetupError, Timestamp, TraceContext};

/// How long a message that a crashed replica had taken holds up the stream.
const ACK_WAIT: Duration = Duration::from_secs(5);

const PAUSE: Duration = Duration::from_secs(1);

/// Feeds a [`Subscription`](crate::relay::Subscription) with what a [`NatsSink`](super::NatsSink)
/// has published, through a durable JetStream consumer that the replicas share.
///
/// A message is acknowledged once it is in this service's database. From there on it has the
/// subscription's order, retries and dead letters. The stream is yours to create.
#[derive(Clone)]
pub struct NatsSource {
    jetstream: jetstream::Context,
    prefix: String,
}

impl NatsSource {
    /// A source for the subjects `<subject_prefix>.<topic>`. It takes the URLs that the sink does,
    /// fails on any other, and connects in the background.
    pub async fn connect(url: &str, subject_prefix: &str) -> Result<Self, SetupError> {
        Ok(Self {
            jetstream: connect(url, subject_prefix).await?,
            prefix: subject_prefix.to_owned(),
        })
    }

    async fn durable_consumer(&self, importer: &Importer<'_>) -> Result<PullConsumer, BoxError> {
        let filter_subject = format!("{}.>", self.prefix);
        let stream = self.jetstream.stream_by_subject(&filter_subject).await?;
        let stream = self.jetstream.get_stream_no_info(stream).await?;

        let (service, name) = (importer.recipient.service(), importer.recipient.destination());
        let readable =
            format!("{service}-{name}").replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let hash = sha256(&format!("{service}\0{name}\0{}", self.prefix));
        let durable = format!("{readable:.48}-{hash:.12}");
        let config = pull::Config {
            durable_name: Some(durable.clone()),
            filter_subject,
            deliver_policy: if importer.skips_history {
                DeliverPolicy::New
            } else {
                DeliverPolicy::All
            },
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            // With more, two replicas could store the events of one key out of turn.
            max_ack_pending: 1,
            ..Default::default()
        };
        Ok(stream.get_or_create_consumer(&durable, config).await?)
    }

    async fn pull_until_it_fails(&self, importer: &Importer<'_>) -> Result<(), BoxError> {
        let mut messages = self.durable_consumer(importer).await?.messages().await?;
        while let Some(message) = messages.next().await.transpose()? {
            let topic = message.subject.get(self.prefix.len() + 1..).unwrap_or_default();
            (importer.store)(event_of(&message, topic)?).await?;
            message.ack().await?;
        }
        Ok(())
    }
}

impl Remote for NatsSource {
    fn pull<'a>(&'a self, importer: Importer<'a>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            loop {
                if let Err(error) = self.pull_until_it_fails(&importer).await {
                    let destination = importer.recipient.destination();
                    contain(|| tracing::warn!(destination, error, "reading from JetStream failed"));
                }
                sleep(PAUSE).await;
            }
        })
    }
}

fn event_of(message: &Message, topic: &str) -> Result<EventRow, BoxError> {
    let header = |name: &str| Some(message.headers.as_ref()?.get(name)?.as_str());
    let info = message.info()?;
    let id = match header(NATS_MESSAGE_ID.as_ref()).filter(|id| !id.is_empty()) {
        Some(id) => bounded_name(id),
        // With its time, since a stream that is made anew counts from the start.
        None => bounded_name(&format!(
            "{}:{}:{}",
            info.stream,
            info.stream_sequence,
            info.published.unix_timestamp_nanos()
        )),
    };
    let key =
        header(KEY_HEADER).map(|key| bounded_name(&percent_decode_str(key).decode_utf8_lossy()));
    let trace = TraceContext::from_headers(header("traceparent"), header("tracestate"));
    let (traceparent, tracestate) = TraceContext::columns(trace.as_ref());
    Ok(EventRow {
        origin: Origin {
            execution_id: id.clone(),
            command_name: "jetstream".to_owned(),
            command_version: 1,
            correlation_id: id.clone(),
        },
        id,
        topic: topic.to_owned(),
        order_key: key,
        payload_json: payload_of(&message.payload),
        traceparent,
        tracestate,
        occurred_at: Timestamp::now(),
    })
}

/// What is not valid JSON is stored all the same, to end as a dead letter that can be read.
fn payload_of(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
    // Read as a value, a large double in canonical text would be an integer that is out of range.
    let is_canonical = CanonicalJson::parse(&text).is_ok();
    let value = serde_json::from_slice::<serde_json::Value>(bytes).ok().filter(|_| !is_canonical);
    value
        .and_then(|value| CanonicalJson::encode(&value).ok())
        .map_or(text, CanonicalJson::into_string)
}

impl fmt::Debug for NatsSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NatsSource").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
