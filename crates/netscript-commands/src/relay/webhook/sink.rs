use std::fmt;
use std::time::{Duration, SystemTime};

use reqwest::header::RETRY_AFTER;
use reqwest::{Client, Response, StatusCode, Url};

use super::Secrets;
use crate::relay::sink::unless_cancelled;
use crate::relay::{Acceptance, Delivery, FailureClass, Sink};
use crate::{BoxError, SetupError, Signal, Timestamp};

/// Well below a request's timeout: once one has met a silent connection, the others are gone too.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Posts each message to one URL, signed as Standard Webhooks describes.
///
/// The body is `{"data":<payload>,"type":"<topic>"}` and `webhook-id` is the dedupe key. Any 2xx
/// is success, `Retry-After` is obeyed, and a 410 ends the attempts. Redirects are not followed, and
/// proxy variables apply only to HTTPS.
#[derive(Clone)]
pub struct WebhookSink {
    client: Client,
    url: Url,
    secrets: Secrets,
    timeout: Duration,
}

impl WebhookSink {
    /// A sink for an `http` or `https` URL. The secret is `whsec_`, then the key in base64.
    ///
    /// During a rotation, give several with spaces or commas between them: each signs. Fails if the
    /// URL or a secret has another form, or if the HTTP client cannot start.
    pub fn new(url: &str, secret: &str) -> Result<Self, SetupError> {
        let error = |problem| SetupError::new("relay", problem);
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(error("a webhook needs an http or https URL"))?;
        let secrets = Secrets::parse(secret)?;
        let client = netscript_outbound::client_builder(&url).pool_idle_timeout(IDLE_TIMEOUT);
        let client = client.build().map_err(|_| {
            error("the HTTP client failed to start; are CA certificates installed?")
        })?;
        Ok(Self { client, url, secrets, timeout: Duration::from_secs(30) })
    }

    /// Sets how long one request may take. Default 30 s; keep it within two thirds of the relay's
    /// lease.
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
        let signatures = self.secrets.sign(id.as_bytes(), &timestamp.to_string(), body.as_bytes());

        let mut request = (self.client.post(self.url.clone()).timeout(self.timeout))
            .header("content-type", "application/json")
            .header("webhook-id", id.as_bytes())
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signatures);
        for (name, value) in delivery.trace().iter().flat_map(|trace| trace.headers()) {
            // As text, a header must be ASCII; a future version of `traceparent` need not be.
            request = request.header(name, value.as_bytes());
        }
        let response = request.body(body).send().await.map_err(unanswered)?;
        let status = response.status();
        let cause = || format!("the webhook answered {status}");
        match status {
            _ if status.is_success() => Ok(None),
            StatusCode::GONE => Err(FailureClass::Rejected.for_good(cause())),
            _ => {
                Err(class_of(status)
                    .retry_after(asked_wait(&response).unwrap_or_default(), cause()))
            }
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

/// `Retry-After`, in seconds or as a date.
fn asked_wait(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse::<u128>() {
        Ok(seconds) => Some(Duration::from_secs(seconds.try_into().unwrap_or(u64::MAX))),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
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
