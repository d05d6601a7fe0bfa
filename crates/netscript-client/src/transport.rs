use std::sync::Arc;
use std::time::Duration;

use netscript_contract::bytes::Bytes;
use netscript_contract::client::{
    Bearer, Body, DEFAULT_MAX_RESPONSE_BYTES, RemoteError, Transport, TransportError,
    TransportErrorKind,
};
use netscript_contract::http::{Request, Response};
use netscript_contract::{ConfigError, ProcedureInfo};
use tokio::time::Instant;

use crate::base_url::BaseUrl;
use crate::connection::Connections;
use crate::retry;

/// The headers that the cleartext rule protects.
const CREDENTIAL_HEADERS: [&str; 3] = ["authorization", "cookie", "x-api-key"];

/// A secret from which each service's internal credential follows, which is what
/// `netscript_service::auth::InstallationSecret` is.
pub trait DeriveCredential {
    /// The bearer token that `service` accepts from its peers. Fails if `service` is no valid name.
    fn derive_credential(&self, service: &str) -> Result<String, ConfigError>;
}

/// Carries a client's calls over HTTP or HTTPS. Clones are cheap, and share their connections.
///
/// It follows no redirect, and repeats only `GET` procedures and idempotent ones. Over plain HTTP
/// it sends credentials only to this machine.
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpTransport {
    connections: Arc<Connections>,
    service: Option<Arc<str>>,
    bearer: Option<Bearer>,
    allow_insecure_transport: bool,
    timeout: Duration,
    stream_idle_timeout: Duration,
    retries: u32,
    max_response_bytes: usize,
}

impl HttpTransport {
    /// A transport to the service at `url`, such as `https://orders.example`: its origin, and any
    /// prefix before `/api`. Fails unless it is `http` or `https`, with no user, password, query or
    /// fragment.
    pub fn new(url: impl AsRef<str>) -> Result<Self, ConfigError> {
        Self::to(BaseUrl::parse(url.as_ref(), "A service's URL")?)
    }

    /// A transport to the URL in `services__<service>__http__0` or `services__<service>__https__0`.
    /// With both set it takes the second, unless the first is on this machine. Fails if neither is
    /// set, or if one is a URL that [`new`](Self::new) refuses.
    pub fn discover(service: &str) -> Result<Self, ConfigError> {
        let base = BaseUrl::discover(service, |name| std::env::var(name).ok())?;
        Ok(Self { service: Some(service.into()), ..Self::to(base)? })
    }

    fn to(base: BaseUrl) -> Result<Self, ConfigError> {
        Ok(Self {
            connections: Arc::new(Connections::new(base)?),
            service: None,
            bearer: None,
            allow_insecure_transport: false,
            timeout: Duration::from_secs(30),
            stream_idle_timeout: Duration::from_secs(60),
            retries: 2,
            max_response_bytes: DEFAULT_MAX_RESPONSE_BYTES,
        })
    }

    /// Sends `Authorization: Bearer <token>` to every procedure that is not anonymous.
    pub fn bearer(self, token: impl AsRef<str>) -> Self {
        Self { bearer: Some(Bearer::new(token.as_ref())), ..self }
    }

    /// Calls as another service of the installation. Fails unless [`discover`](Self::discover)
    /// gave the name of the service that is called, and as
    /// [`check_credentials`](Self::check_credentials) does.
    pub fn internal(self, secret: &impl DeriveCredential) -> Result<Self, ConfigError> {
        let service = self.service.clone().ok_or(ConfigError::new(
            "An internal credential is derived for one service; name it with `internal_for`.",
        ))?;
        self.internal_for(&service, secret)
    }

    /// Like [`internal`](Self::internal), for the service that is named `service`. Fails if that is
    /// no valid name, and as [`check_credentials`](Self::check_credentials) does.
    pub fn internal_for(
        self,
        service: &str,
        secret: &impl DeriveCredential,
    ) -> Result<Self, ConfigError> {
        self.check_credentials()?;
        Ok(self.bearer(secret.derive_credential(service)?))
    }

    /// Lets credentials travel over plain HTTP to other machines, for a network that you trust.
    /// Call it before [`internal`](Self::internal).
    pub fn allow_insecure_transport(self) -> Self {
        Self { allow_insecure_transport: true, ..self }
    }

    /// Replaces the 30 s that a call has, retries included. A stream has that long to open.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Replaces the 60 s for which an open stream may send nothing, not even a keep-alive.
    pub fn stream_idle_timeout(self, stream_idle_timeout: Duration) -> Self {
        Self { stream_idle_timeout, ..self }
    }

    /// Replaces the 2 times that a safe call may be sent again.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Replaces the 16 MiB that a response, or one event of a stream, may have.
    pub fn response_limit(self, max_bytes: usize) -> Self {
        Self { max_response_bytes: max_bytes, ..self }
    }

    /// Fails if no credential could be sent: the URL is `http://` on another machine, and
    /// [`allow_insecure_transport`](Self::allow_insecure_transport) has not been called.
    pub fn check_credentials(&self) -> Result<(), ConfigError> {
        let base = &self.connections.base;
        match base.is_encrypted() || base.is_loopback() || self.allow_insecure_transport {
            true => Ok(()),
            false => Err(ConfigError::new(format!(
                "Credentials require secure transport, a loopback origin, or explicit insecure-transport \
                 consent. For {}, use https or call `allow_insecure_transport()` first.",
                base.origin()
            ))),
        }
    }

    async fn send_with_retries(
        &self,
        procedure: &ProcedureInfo,
        request: &Request<Bytes>,
    ) -> Result<Response<Body>, TransportError> {
        let started = Instant::now();
        let retries = if retry::is_safe(procedure, request.headers()) { self.retries } else { 0 };
        for earlier_retries in 0..retries {
            let (outcome, least_wait) = self.attempt(procedure, request).await;
            let wait = least_wait.map(|wait| wait.saturating_add(retry::backoff(earlier_retries)));
            // The failure itself says more than a timeout after waiting in vain would.
            match wait.filter(|wait| *wait < self.timeout.saturating_sub(started.elapsed())) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return outcome,
            }
        }
        self.attempt(procedure, request).await.0
    }

    /// The outcome, and the least wait before another attempt if one could go better.
    async fn attempt(
        &self,
        procedure: &ProcedureInfo,
        request: &Request<Bytes>,
    ) -> (Result<Response<Body>, TransportError>, Option<Duration>) {
        let answer = async {
            let silence =
                if procedure.is_stream() { self.stream_idle_timeout } else { self.timeout };
            let response = self.connections.exchange(request, silence).await?;
            let is_success = response.status().is_success();
            if is_success && procedure.is_stream() {
                return Ok((response, None));
            }
            // Read here, so that the timeout and the retries cover the body too.
            let (head, body) = response.into_parts();
            let response = Response::from_parts(head, body.collect(self.max_response_bytes).await?);
            let error = (!is_success).then(|| RemoteError::of_response(procedure, &response));
            Ok((response.map(Body::from), error.as_ref().and_then(retry::after_answer)))
        };
        match answer.await {
            Ok((response, wait)) => (Ok(response), wait),
            Err(error) => {
                let wait = retry::after_failure(&error);
                (Err(error), wait)
            }
        }
    }
}

impl Transport for HttpTransport {
    async fn send(
        &self,
        procedure: &ProcedureInfo,
        mut request: Request<Bytes>,
    ) -> Result<Response<Body>, TransportError> {
        if let Some(bearer) = &self.bearer {
            bearer.authorize(procedure, request.headers_mut())?;
        }
        if CREDENTIAL_HEADERS.iter().any(|name| request.headers().contains_key(*name)) {
            let not_sent = |error: ConfigError| {
                TransportError::new(TransportErrorKind::NotSent, error.to_string())
            };
            self.check_credentials().map_err(not_sent)?;
        }
        let sending = self.send_with_retries(procedure, &request);
        tokio::time::timeout(self.timeout, sending).await.map_err(|_| {
            let message =
                format!("`{}` did not answer within {:?}", procedure.name(), self.timeout);
            TransportError::new(TransportErrorKind::Timeout, message)
        })?
    }

    fn max_response_bytes(&self) -> usize {
        self.max_response_bytes
    }
}
