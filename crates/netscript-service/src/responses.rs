//! What the service itself answers, as opposed to a procedure.

use std::borrow::Cow;
use std::sync::LazyLock;

use axum::body::Body;
use axum::response::IntoResponse;
use http::header::RETRY_AFTER;
use http::{HeaderValue, StatusCode};
use netscript_core::wire::{self, JSON};
use serde::Serialize;

use crate::unwind::describe;
use crate::{BoxError, Error, Response, env};

/// A request that does not reach a handler: `{"error", "message"}`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    error: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Cow<'static, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_bytes: Option<usize>,
    #[serde(skip)]
    retry_after: Option<u64>,
}

impl Refusal {
    pub(crate) fn new(
        status: StatusCode,
        error: &'static str,
        message: impl Into<Cow<'static, str>>,
    ) -> Box<Self> {
        let message = Some(message.into());
        Box::new(Self { status, error, message, path: None, max_bytes: None, retry_after: None })
    }

    pub(crate) fn not_found(service: &str, path: &str) -> Box<Self> {
        let message = format!("Route not found on {service} service");
        let mut refusal = Self::new(StatusCode::NOT_FOUND, "NOT_FOUND", message);
        refusal.path = Some(path.to_owned());
        refusal
    }

    pub(crate) fn too_large(max_bytes: usize) -> Box<Self> {
        let message = format!("Request body exceeds {max_bytes} bytes");
        let mut refusal = Self::new(StatusCode::PAYLOAD_TOO_LARGE, "PAYLOAD_TOO_LARGE", message);
        refusal.max_bytes = Some(max_bytes);
        refusal
    }

    pub(crate) fn rate_limited(retry_after_seconds: u64) -> Box<Self> {
        let mut refusal = Self::new(StatusCode::TOO_MANY_REQUESTS, "RATE_LIMITED", "");
        (refusal.message, refusal.retry_after) = (None, Some(retry_after_seconds));
        refusal
    }

    pub(crate) fn unavailable(message: &'static str) -> Box<Self> {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "SERVICE_UNAVAILABLE", message)
    }

    /// Logs `cause`, and hides it from the client.
    pub(crate) fn internal(cause: BoxError) -> Box<Self> {
        static IS_DEVELOPMENT: LazyLock<bool> =
            LazyLock::new(|| env::var("NETSCRIPT_ENV").is_some_and(|name| name == "development"));
        let error = describe(&*cause);
        tracing::error!(error, "Unhandled service error");
        let message = if *IS_DEVELOPMENT { error } else { "Internal server error".into() };
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL_ERROR", message)
    }

    pub(crate) fn response(&self) -> Response {
        self.with_retry_after(json(self.status, self))
    }

    /// The same refusal for one item of a batch, where it needs an RPC envelope.
    pub(crate) fn in_envelope(&self) -> http::Response<bytes::Bytes> {
        let mut error = Error::new(self.error).with_status(self.status.as_u16());
        if let Some(message) = &self.message {
            error = error.with_message(message.clone());
        }
        self.with_retry_after(wire::Protocol::Rpc.failure(&error))
    }

    fn with_retry_after<B>(&self, mut response: http::Response<B>) -> http::Response<B> {
        let seconds = self.retry_after.map(HeaderValue::from);
        response.headers_mut().extend(seconds.map(|seconds| (RETRY_AFTER, seconds)));
        response
    }
}

pub(crate) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    wire::response(status, JSON, Body::from(serde_json::to_vec(body).unwrap_or_default()))
}

/// The error of a raw route or a middleware. `?` converts any error into it; the cause goes to the
/// log, and the client gets a bare 500.
///
/// ```
/// # use netscript_service::InternalError;
/// async fn motd() -> Result<String, InternalError> {
///     Ok(std::fs::read_to_string("motd.txt")?)
/// }
/// ```
#[derive(Debug)]
pub struct InternalError(BoxError);

impl<E: Into<BoxError>> From<E> for InternalError {
    fn from(cause: E) -> Self {
        Self(cause.into())
    }
}

impl IntoResponse for InternalError {
    fn into_response(self) -> Response {
        Refusal::internal(self.0).response()
    }
}
