use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, StatusCode, Url};
use sha2::Sha256;

use super::unless_cancelled;
use crate::relay::{Acceptance, Delivery, FailureClass, Sink};
use crate::{BoxError, SetupError, Signal, Timestamp};

/// Well below a request's timeout: once one has met a silent connection, the others are gone too.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Posts each message to one URL, signed as Standard Webhooks describes.
///
/// The body is `{"data":<payload>,"type":"<topic>"}` and `webhook-id` is the dedupe key. Any 2xx
/// is success. Redirects are not followed, and proxy variables apply only to HTTPS.
#[derive(Clone)]
pub struct WebhookSink {
    client: Client,
    url: Url,
    signer: Hmac<Sha256>,
    timeout: Duration,
}

impl WebhookSink {
    /// A sink for an `http` or `https` URL. The secret is `whsec_`, then the key in base64.
    pub fn new(url: &str, secret: &str) -> Result<Self, SetupError> {
        let error = |problem| SetupError::new("relay", problem);
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(error("a webhook needs an http or https URL"))?;
        // A secret that was read from a file can come with a byte order mark and a line break.
        let secret = secret.trim_start_matches('\u{feff}').trim();
        let key = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
        let signer =
            key.filter(|key| !key.is_empty()).and_then(|key| Hmac::new_from_slice(&key).ok());
        let signer = signer.ok_or(error("a webhook secret is whsec_, then a key in base64"))?;
        let client = netscript_outbound::client_builder(&url).pool_idle_timeout(IDLE_TIMEOUT);
        let client = client.build().map_err(|_| {
            error("the HTTP client failed to start; are CA certificates installed?")
        })?;
        Ok(Self { client, url, signer, timeout: Duration::from_secs(10) })
    }

    /// Sets how long one request may take. Default 10 s; keep it well within the relay's lease.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    async fn post(&self, delivery: &Delivery) -> Result<Option<Acceptance>, BoxError> {
        let id = delivery.dedupe_key();
        let timestamp = Timestamp::now().unix_millis() / 1000;
        let body = format!(
            r#"{{"data":{},"type":{}}}"#,
            delivery.payload(),
            serde_json::to_string(delivery.topic())?
        );
        let signature = self
            .signer
            .clone()
            .chain_update(format!("{id}.{timestamp}."))
            .chain_update(&body)
            .finalize();

        let mut request = (self.client.post(self.url.clone()).timeout(self.timeout))
            .header("content-type", "application/json")
            .header("webhook-id", id.as_bytes())
            .header("webhook-timestamp", timestamp)
            .header(
                "webhook-signature",
                format!("v1,{}", BASE64_STANDARD.encode(signature.into_bytes())),
            );
        for (name, value) in delivery.trace().iter().flat_map(|trace| trace.headers()) {
            // As text, a header must be ASCII; a future version of `traceparent` need not be.
            request = request.header(name, value.as_bytes());
        }
        match request.body(body).send().await.map_err(unanswered)?.status() {
            status if status.is_success() => Ok(None),
            status => Err(class_of(status).because(format!("the webhook answered {status}"))),
        }
    }
}

impl Sink for WebhookSink {
    async fn publish(
        &self,
        delivery: &Delivery,
        signal: &Signal,
    ) -> Result<Option<Acceptance>, BoxError> {
        unless_cancelled(signal, self.post(delivery)).await
    }
}

/// Shows the host alone, since the rest of a webhook's URL is often a secret.
impl fmt::Debug for WebhookSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookSink").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

fn unanswered(error: reqwest::Error) -> BoxError {
    let class = match &error {
        error if error.is_timeout() => FailureClass::Timeout,
        error if error.is_builder() => FailureClass::Misconfigured,
        _ => FailureClass::Unavailable,
    };
    class.because(error.without_url())
}

fn class_of(status: StatusCode) -> FailureClass {
    match status.as_u16() {
        408 => FailureClass::Timeout,
        429 => FailureClass::RateLimited,
        400..500 => FailureClass::Rejected,
        500..600 => FailureClass::Unavailable,
        _ => FailureClass::InvalidResponse,
    }
}
