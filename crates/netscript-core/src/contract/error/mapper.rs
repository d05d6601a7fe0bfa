//! An application's own form for the failures of REST.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{BoxError, ConfigError, Error, Issue, codes, panic_cause};
use crate::contract::{SchemaSource, schema_source};
use crate::json::encode::{Encode, encode};

/// The code that tells invalid input from the other causes of `BAD_REQUEST`.
pub(crate) const INVALID_INPUT: &str = "INVALID_INPUT";

/// Gives every failure of REST its status and its body. The OpenAPI document follows it, and RPC
/// keeps oRPC's form. [`ProblemDetails`](crate::ProblemDetails) is one.
///
/// ```
/// use netscript_contract::http::StatusCode;
/// use netscript_contract::{ErrorMapper, RestFailure, prelude::*};
///
/// #[derive(Serialize, JsonSchema)]
/// struct Fault {
///     reason: String,
/// }
///
/// struct Faults;
///
/// impl ErrorMapper for Faults {
///     type Body = Fault;
///
///     fn status(&self, code: &str, usual: StatusCode) -> StatusCode {
///         if code == "INVALID_INPUT" { StatusCode::UNPROCESSABLE_ENTITY } else { usual }
///     }
///
///     fn body(&self, failure: &RestFailure<'_>) -> Fault {
///         Fault { reason: failure.message().into() }
///     }
/// }
/// ```
pub trait ErrorMapper: Send + Sync + 'static {
    /// What is sent, as JSON.
    type Body: Serialize + JsonSchema;

    /// The body's `Content-Type`.
    const MEDIA_TYPE: &'static str = "application/json";

    /// The fields of the body that hold a failure's code and its data unchanged, if it has such.
    /// The document then gives each declared error a type of its own.
    const CODE_AND_DATA_FIELDS: Option<(&'static str, &'static str)> = None;

    /// The status, from 400 to 599, of failures with this [code](RestFailure::code). It sees no
    /// more of them, so that the document can state it. By default it is the usual one.
    fn status(&self, code: &str, usual: StatusCode) -> StatusCode {
        let _ = code;
        usual
    }

    /// The body of one failure. It is also called for the examples in the document.
    fn body(&self, failure: &RestFailure<'_>) -> Self::Body;
}

/// What an [`ErrorMapper`] may tell the client about a failure. An internal cause is not part of it.
pub struct RestFailure<'a> {
    error: &'a Error,
    status: StatusCode,
    path: &'a str,
    request_id: &'a str,
}

impl RestFailure<'_> {
    /// The code, such as `NOT_FOUND`. That of a failure with [issues](Self::issues) is `INVALID_INPUT`.
    pub fn code(&self) -> &str {
        code_of(self.error)
    }

    /// The status that is sent, which the mapper has chosen.
    pub const fn status(&self) -> StatusCode {
        self.status
    }

    /// The message for the client. That of a guard is its reason, such as `missing-credential`.
    pub fn message(&self) -> &str {
        self.error.message()
    }

    /// Whether this is one of the procedure's declared errors.
    pub fn is_declared(&self) -> bool {
        self.error.is_defined()
    }

    /// What is wrong with the input. For any other failure it is empty.
    pub fn issues(&self) -> &[Issue] {
        self.error.issues().unwrap_or_default()
    }

    /// The error's data, such as the fields of a declared one. Invalid input has only issues.
    pub fn data(&self) -> Option<Value> {
        self.error.issues().is_none().then(|| self.error.data()).flatten()
    }

    /// The request's path as it was sent, without the query.
    pub const fn path(&self) -> &str {
        self.path
    }

    /// The id in the request's log lines.
    pub const fn request_id(&self) -> &str {
        self.request_id
    }
}

impl fmt::Debug for RestFailure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RestFailure({} {})", self.status.as_u16(), self.code())
    }
}

fn code_of(error: &Error) -> &str {
    if error.issues().is_some() && !error.is_defined() { INVALID_INPUT } else { error.code() }
}

/// An [`ErrorMapper`] with its type erased.
#[derive(Clone)]
pub struct AnyErrorMapper {
    mapper: Arc<dyn Maps>,
    pub(crate) body: SchemaSource,
    pub(crate) media_type: &'static str,
    pub(crate) code_and_data_fields: Option<(&'static str, &'static str)>,
}

trait Maps: Send + Sync {
    fn status_for(&self, code: &str, usual: StatusCode) -> StatusCode;

    fn json(&self, failure: &RestFailure<'_>) -> Result<Vec<u8>, BoxError>;
}

impl<M: ErrorMapper> Maps for M {
    fn status_for(&self, code: &str, usual: StatusCode) -> StatusCode {
        self.status(code, usual)
    }

    fn json(&self, failure: &RestFailure<'_>) -> Result<Vec<u8>, BoxError> {
        let body = self.body(failure);
        Ok(encode(256, |encoder| body.encode(encoder))?.json)
    }
}

impl AnyErrorMapper {
    /// Takes any mapper.
    pub fn new<M: ErrorMapper>(mapper: M) -> Self {
        Self {
            mapper: Arc::new(mapper),
            body: schema_source::<M::Body>(),
            media_type: M::MEDIA_TYPE,
            code_and_data_fields: M::CODE_AND_DATA_FIELDS,
        }
    }

    /// The media type as a header. Fails if it is none.
    pub fn content_type(&self) -> Result<HeaderValue, ConfigError> {
        let media_type = self.media_type;
        media_type.parse().ok().filter(|_| media_type.contains('/')).ok_or_else(|| {
            ConfigError::new(format!("the error mapper's {media_type:?} is no media type"))
        })
    }

    pub(crate) fn status(&self, code: &str, usual: StatusCode) -> Result<StatusCode, ConfigError> {
        let status = catch_unwind(AssertUnwindSafe(|| self.mapper.status_for(code, usual)));
        let status = status.map(|status| status.as_u16()).map_err(|panic| {
            ConfigError::new(format!("the error mapper fails on {code}: {}", panic_cause(panic)))
        })?;
        codes::error_status(status).ok_or_else(|| {
            ConfigError::new(format!(
                "the error mapper gives {code} the status {status}, which is not from 400 to 599"
            ))
        })
    }

    /// The answer to a request that failed. Fails if the mapper panics, or if what it gives or the
    /// error's data cannot be sent.
    pub fn respond(
        &self,
        error: &Error,
        path: &str,
        request_id: &str,
    ) -> Result<Response<Bytes>, BoxError> {
        let respond = || {
            // Without its data, the error would not be the one that the document describes.
            if let Some(data) = error.failure.data.as_deref().filter(|_| error.issues().is_none()) {
                encode(0, |encoder| data.encode(encoder))?;
            }
            let status = self.status(code_of(error), error.status())?;
            let json = self.mapper.json(&RestFailure { error, status, path, request_id })?;
            let response = Response::builder().status(status);
            Ok(response.header(CONTENT_TYPE, self.content_type()?).body(json.into())?)
        };
        catch_unwind(AssertUnwindSafe(respond)).unwrap_or_else(|panic| Err(panic_cause(panic)))
    }
}

impl fmt::Debug for AnyErrorMapper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ErrorMapper").field(&self.media_type).finish()
    }
}
