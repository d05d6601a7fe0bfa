//! What the service itself answers, as opposed to a procedure.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use axum::body::Body;
use axum::response::IntoResponse;
use http::header::{ALLOW, CONNECTION, RETRY_AFTER};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use netscript_core::wire::{self, JSON};
use serde::Serialize;
use serde_json::json;

use crate::support::env;
use crate::support::unwind::describe;
use crate::{BoxError, Error, Response};

/// In the extensions of a failure's response: what an error mapper may give another form.
#[derive(Clone)]
pub(crate) struct Failed(pub(crate) Arc<Error>);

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
    headers: Vec<(HeaderName, HeaderValue)>,
    /// Whether oRPC's RPC client should be able to read it too.
    #[serde(skip)]
    is_explained: bool,
}

impl Refusal {
    pub(crate) fn new(
        status: StatusCode,
        error: &'static str,
        message: impl Into<Cow<'static, str>>,
    ) -> Box<Self> {
        Box::new(Self {
            status,
            error,
            message: Some(message.into()),
            path: None,
            max_bytes: None,
            headers: Vec::new(),
            is_explained: false,
        })
    }

    pub(crate) fn with_header(
        mut self: Box<Self>,
        name: HeaderName,
        value: HeaderValue,
    ) -> Box<Self> {
        self.headers.push((name, value));
        self
    }

    /// On an RPC path, the body also has `json`, the only key that oRPC's client reads.
    pub(crate) fn explained(mut self: Box<Self>) -> Box<Self> {
        self.is_explained = true;
        self
    }

    /// For a request whose body is left half read: the rest would be taken for the next request.
    pub(crate) fn closing(self: Box<Self>) -> Box<Self> {
        self.with_header(CONNECTION, HeaderValue::from_static("close"))
    }

    pub(crate) fn wrong_method(allowed: &[Method]) -> Box<Self> {
        let allowed = allowed.iter().map(Method::as_str).collect::<Vec<_>>().join(", ");
        let message = format!("This path takes {allowed}");
        let mut refusal =
            Self::new(StatusCode::METHOD_NOT_ALLOWED, "METHOD_NOT_SUPPORTED", message);
        refusal.headers.extend(allowed.parse().map(|allowed| (ALLOW, allowed)));
        refusal.explained()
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

    /// Explains a 413 to a procedure that would take more in a file.
    pub(crate) fn not_a_file(mut self: Box<Self>) -> Box<Self> {
        if let (Some(_), Some(message)) = (self.max_bytes, &mut self.message) {
            message.to_mut().push_str(
                ". Only files may be larger: send one in a form, or with a Content-Disposition",
            );
        }
        self
    }

    pub(crate) fn rate_limited(retry_after_seconds: u64) -> Box<Self> {
        let mut refusal = Self::new(StatusCode::TOO_MANY_REQUESTS, "RATE_LIMITED", "");
        refusal.message = None;
        refusal.with_header(RETRY_AFTER, retry_after_seconds.into())
    }

    pub(crate) fn unavailable(message: &'static str) -> Box<Self> {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "SERVICE_UNAVAILABLE", message)
            .with_header(RETRY_AFTER, HeaderValue::from_static("1"))
    }

    pub(crate) fn timed_out(timeout: std::time::Duration) -> Box<Self> {
        let message = format!("The request did not finish within {timeout:?}");
        Self::new(StatusCode::GATEWAY_TIMEOUT, "GATEWAY_TIMEOUT", message)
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

    #[cfg(feature = "mcp")]
    pub(crate) fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    #[cfg(feature = "mcp")]
    pub(crate) const fn code(&self) -> &str {
        self.error
    }

    /// Whether a guard or a quota refused the caller, whatever it sent.
    pub(crate) fn is_of_the_caller(&self) -> bool {
        self.is_explained || self.status == StatusCode::TOO_MANY_REQUESTS
    }

    pub(crate) fn response(&self) -> Response {
        // A mapper sees one code for a 500, whether or not a procedure was reached.
        let code =
            if self.error == "INTERNAL_ERROR" { "INTERNAL_SERVER_ERROR" } else { self.error };
        let reason = || self.status.canonical_reason().unwrap_or(code).into();
        let error = Error::new(code).with_status(self.status.as_u16());
        let error = error.with_message(self.message.clone().unwrap_or_else(reason));
        let mut response = self.with_headers(json(self.status, self));
        response.extensions_mut().insert(Failed(Arc::new(error)));
        response
    }

    /// The answer to a request for an RPC path.
    pub(crate) fn rpc_response(&self) -> Response {
        if !self.is_explained {
            return self.response();
        }
        let Self { error, message, status, .. } = self;
        let inner = json!({ "defined": false, "code": error, "status": status.as_u16(), "message": message });
        self.with_headers(json(
            *status,
            &json!({ "error": error, "message": message, "json": inner }),
        ))
    }

    /// The same refusal for a call that shares its connection with others, as an RPC envelope.
    pub(crate) fn in_envelope(&self) -> http::Response<bytes::Bytes> {
        self.as_failure(wire::Protocol::Rpc)
    }

    /// The same refusal, as if it were a procedure's error.
    pub(crate) fn as_failure(&self, protocol: wire::Protocol) -> http::Response<bytes::Bytes> {
        let mut error = Error::new(self.error).with_status(self.status.as_u16());
        if let Some(message) = &self.message {
            error = error.with_message(message.clone());
        }
        let mut response = self.with_headers(protocol.failure(&error));
        response.headers_mut().remove(CONNECTION);
        response
    }

    pub(crate) fn with_headers<B>(&self, mut response: http::Response<B>) -> http::Response<B> {
        for (name, value) in &self.headers {
            response.headers_mut().append(name, value.clone());
        }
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
