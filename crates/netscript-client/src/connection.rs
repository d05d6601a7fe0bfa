//! One exchange over HTTP.

use std::time::Duration;

use futures_util::stream;
use netscript_contract::ConfigError;
use netscript_contract::bytes::Bytes;
use netscript_contract::client::{Body, TransportError, TransportErrorKind};
use netscript_contract::http::{Request, Response};
use netscript_outbound::{client_builder, root_cause};

use crate::base_url::BaseUrl;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Below the 30 s after which our servers close an idle connection, so that a request seldom
/// meets one that is closing.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// A pool of connections to one service.
#[derive(Debug)]
pub(crate) struct Connections {
    pub(crate) base: BaseUrl,
    client: reqwest::Client,
}

impl Connections {
    pub(crate) fn new(base: BaseUrl) -> Result<Self, ConfigError> {
        let builder = client_builder(base.url())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT);
        let client = builder.build().map_err(|error| {
            ConfigError::new(format!("The HTTP client cannot start: {}", root_cause(&error)))
        })?;
        Ok(Self { base, client })
    }

    /// Gives the response once its head has come. Its body fails after a silence of `max_silence`.
    pub(crate) async fn exchange(
        &self,
        request: &Request<Bytes>,
        max_silence: Duration,
    ) -> Result<Response<Body>, TransportError> {
        let sending = self.client.request(request.method().clone(), self.base.join(request.uri()));
        let mut sending = sending.headers(request.headers().clone());
        if !request.body().is_empty() {
            sending = sending.body(request.body().clone());
        }
        let origin = self.base.origin();
        let mut incoming = sending.send().await.map_err(|error| broken(&origin, error))?;

        let mut response = Response::new(());
        *response.status_mut() = incoming.status();
        *response.headers_mut() = std::mem::take(incoming.headers_mut());
        let chunks =
            stream::try_unfold((incoming, origin), move |(mut incoming, origin)| async move {
                let chunk =
                    tokio::time::timeout(max_silence, incoming.chunk()).await.map_err(|_| {
                        let message = format!("{origin} sent nothing for {max_silence:?}");
                        TransportError::new(TransportErrorKind::Timeout, message)
                    })?;
                let chunk = chunk.map_err(|error| broken(&origin, error))?;
                Ok(chunk.map(|chunk| (chunk, (incoming, origin))))
            });
        Ok(response.map(|()| Body::from_stream(chunks)))
    }
}

fn broken(origin: &str, error: reqwest::Error) -> TransportError {
    // The URL of a `GET` holds the input.
    let cause = root_cause(&error.without_url());
    let message = format!("The connection to {origin} failed: {cause}");
    TransportError::new(TransportErrorKind::Connection, message)
}
