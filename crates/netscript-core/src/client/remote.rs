use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderMap, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::wire::rpc::client::Envelope;
use crate::{Date, ProcedureInfo};

/// An error that a service answered: a procedure's, a guard's, or that of a proxy on the way.
#[derive(Clone)]
pub struct RemoteError(Box<Answer>);

#[derive(Clone)]
struct Answer {
    procedure: String,
    is_defined: bool,
    code: String,
    status: StatusCode,
    message: String,
    envelope: Envelope,
}

/// What guards, limits and the 404 answer, outside any envelope.
#[derive(Deserialize)]
struct Refusal {
    error: String,
    message: Option<String>,
}

impl RemoteError {
    /// Reads a response whose status is not one of success.
    pub fn of_response(procedure: &ProcedureInfo, response: &Response<Bytes>) -> Self {
        let status = response.status();
        let envelope =
            Envelope { headers: response.headers().clone(), body: response.body().clone() };
        let reason = status.canonical_reason().unwrap_or("Unknown Status");
        let (is_defined, code, message) = if let Some(error) = envelope.error() {
            (error.defined, error.code, error.message)
        } else if let Ok(Refusal { error, message }) = serde_json::from_slice(&envelope.body) {
            (false, error, message.unwrap_or_else(|| reason.into()))
        } else {
            let message =
                if status.is_redirection() { "Redirects are not followed" } else { reason };
            (false, reason.to_uppercase().replace(' ', "_"), message.into())
        };
        let procedure = procedure.name().into();
        Self(Box::new(Answer { procedure, is_defined, code, status, message, envelope }))
    }

    /// Reads the event that ends a failed stream.
    pub(super) fn of_event(procedure: &str, envelope: Envelope) -> Option<Self> {
        let error = envelope.error()?;
        Some(Self(Box::new(Answer {
            procedure: procedure.into(),
            is_defined: error.defined,
            status: error.status()?,
            code: error.code,
            message: error.message,
            envelope,
        })))
    }

    /// The code, such as `NOT_FOUND`. An answer without one is named after its status.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// The message.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the service says that the procedure declares this error.
    pub fn is_defined(&self) -> bool {
        self.0.is_defined
    }

    /// The data, if it reads as a `T`. Any data reads as a `serde_json::Value`.
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        self.0.envelope.error_data()
    }

    /// The response's headers. An error inside a stream has none.
    pub fn headers(&self) -> &HeaderMap {
        &self.0.envelope.headers
    }

    /// How long `Retry-After` asks the caller to wait, from now.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
        if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(Duration::from_secs(value.parse().unwrap_or(u64::MAX)));
        }
        let until = chrono::DateTime::parse_from_rfc2822(value).ok()?.timestamp_millis();
        Some(Duration::from_millis((until - Date::now().as_millis()).try_into().unwrap_or(0)))
    }
}

impl fmt::Debug for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteError")
            .field("procedure", &self.0.procedure)
            .field("code", &self.code())
            .field("status", &self.status())
            .field("message", &self.message())
            .field("data", &self.data::<serde_json::Value>().unwrap_or_default())
            .finish()
    }
}

impl fmt::Display for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Answer { procedure, code, status, message, .. } = &*self.0;
        // Another party wrote the text, and it may end up in a line of a log.
        write!(f, "`{procedure}` answered {} {}: {message:?}", status.as_u16(), code.escape_debug())
    }
}

impl std::error::Error for RemoteError {}
