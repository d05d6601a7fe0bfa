//! How a call fails, and how configuration does.

mod codes;
mod command;
mod config;
mod declared;
mod issue;
mod mapper;
mod problem;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use http::StatusCode;
use serde::Serialize;
use serde_json::Value;

pub use command::CommandRefusal;
pub use config::ConfigError;
pub use declared::{ErrorDeclaration, ErrorSet, ProcedureError, ProcedureResult, Undeclared};
pub use issue::Issue;
pub(crate) use mapper::INVALID_INPUT;
pub use mapper::{AnyErrorMapper, ErrorMapper, RestFailure};
pub use problem::{Problem, ProblemDetails};

use crate::json::encode::{Encode, EncodeError, Encoded, Encoder, encode};

pub(crate) const PROTOCOL_UNSUPPORTED: &str = "CLIENT_PROTOCOL_UNSUPPORTED";

/// Any error, boxed.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The failure of a procedure that declares the errors `E`.
///
/// `?` converts three things into it:
///
/// - a value of `E`, which reaches the client as a typed error;
/// - a plain `Error`, so helpers can be shared between procedures;
/// - any other error, which is logged and reaches the client as a bare 500.
///
/// To keep those apart, neither this type nor `E` may implement [`std::error::Error`].
///
/// ```
/// # use netscript_contract::Error;
/// let error = Error::new("CONFLICT").with_message("That name is taken");
/// assert_eq!(error.status(), 409);
/// ```
pub struct Error<E = Undeclared> {
    failure: Box<Failure>,
    declared: PhantomData<fn() -> E>,
}

struct Failure {
    defined: bool,
    code: Cow<'static, str>,
    status: StatusCode,
    message: Cow<'static, str>,
    data: Option<Box<dyn Encode + Send + Sync>>,
    /// Those in `data`, if the input is not valid.
    issues: Option<Arc<[Issue]>>,
    cause: Option<BoxError>,
}

impl Error {
    /// An undeclared error meant for the client, with the code's default status and message.
    pub fn new(code: impl Into<Cow<'static, str>>) -> Self {
        let code = code.into();
        let (status, message) = codes::defaults(code.clone());
        let failure = Failure {
            defined: false,
            code,
            status,
            message,
            data: None,
            issues: None,
            cause: None,
        };
        Self { failure: Box::new(failure), declared: PhantomData }
    }

    /// A 400 `BAD_REQUEST`.
    pub fn bad_request(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("BAD_REQUEST").with_message(message)
    }

    /// A 401 `UNAUTHORIZED`.
    pub fn unauthorized(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("UNAUTHORIZED").with_message(message)
    }

    /// A 403 `FORBIDDEN`.
    pub fn forbidden(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("FORBIDDEN").with_message(message)
    }

    /// A 404 `NOT_FOUND`.
    pub fn not_found(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("NOT_FOUND").with_message(message)
    }

    /// The 400 that invalid input gets, for rules that a schema cannot state.
    ///
    /// ```
    /// # use netscript_contract::{Error, Issue};
    /// let error = Error::invalid([Issue::new("must be after `from`").at("range").at("to")]);
    /// assert_eq!(error.data().unwrap()["issues"][0]["path"][1], "to");
    /// ```
    pub fn invalid(issues: impl IntoIterator<Item = Issue>) -> Self {
        #[derive(Serialize)]
        struct Data {
            #[serde(serialize_with = "<[Issue]>::serialize")]
            issues: Arc<[Issue]>,
        }
        let issues: Arc<[Issue]> = issues.into_iter().collect();
        let data = Data { issues: Arc::clone(&issues) };
        let mut error = Self::bad_request("Input validation failed").with_data(data);
        error.failure.issues = Some(issues);
        error
    }

    /// A 500 whose cause goes to the log only.
    pub fn internal(cause: impl Into<BoxError>) -> Self {
        Self::new("INTERNAL_SERVER_ERROR").with_message("Internal server error").with_cause(cause)
    }

    pub(crate) fn from_panic(panic: Box<dyn Any + Send>) -> Self {
        Self::internal(panic_cause(panic))
    }
}

impl<E> Error<E> {
    /// Replaces the status. One outside 400 to 599 becomes 500.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.failure.status = codes::error_status(status).unwrap_or(codes::INTERNAL);
        self
    }

    /// Replaces the message, which the client sees.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<Cow<'static, str>>) -> Self {
        self.failure.message = message.into();
        self
    }

    /// Attaches data, which the client sees.
    #[must_use]
    pub fn with_data(mut self, data: impl Serialize + Send + Sync + 'static) -> Self {
        self.failure.data = Some(Box::new(data));
        self.failure.issues = None;
        self
    }

    /// Attaches a cause, which only the log sees.
    #[must_use]
    pub fn with_cause(mut self, cause: impl Into<BoxError>) -> Self {
        self.failure.cause = Some(cause.into());
        self
    }

    /// The code, such as `NOT_FOUND`.
    pub fn code(&self) -> &str {
        &self.failure.code
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.failure.status
    }

    /// The message for the client.
    pub fn message(&self) -> &str {
        &self.failure.message
    }

    /// Whether this is one of the procedure's declared errors.
    pub fn is_defined(&self) -> bool {
        self.failure.defined
    }

    /// The data, as a REST client would see it.
    pub fn data(&self) -> Option<Value> {
        serde_json::from_slice(&self.encoded_data()?.json).ok()
    }

    pub(crate) fn encoded_data(&self) -> Option<Encoded> {
        let data = self.failure.data.as_deref()?;
        encode(0, |encoder| data.encode(encoder)).ok()
    }

    /// The cause that is hidden from the client.
    pub fn cause(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.failure.cause.as_deref()
    }

    /// Takes the [`cause`](Self::cause) out, if it is a `T`.
    pub fn take_cause<T: std::error::Error + 'static>(&mut self) -> Option<T> {
        let cause = self.failure.cause.take_if(|cause| cause.is::<T>())?;
        cause.downcast().ok().map(|cause| *cause)
    }

    /// The same failure as an undeclared one, which `?` takes in any procedure. The client gets
    /// its code, status, message and data, but not as a typed error.
    pub fn into_undeclared(mut self) -> Error {
        self.failure.defined = false;
        self.cast()
    }

    fn issues(&self) -> Option<&[Issue]> {
        self.failure.issues.as_deref()
    }

    pub(crate) fn cast<F>(self) -> Error<F> {
        Error { failure: self.failure, declared: PhantomData }
    }

    /// Clients narrow the type of a defined error, so only one that was published may claim it.
    pub(crate) fn checked_against(mut self, declarations: &[ErrorDeclaration]) -> Self {
        self.failure.defined &= declarations.iter().any(|declared| declared.describes(&self));
        self
    }

    pub(crate) fn write(&self, encoder: &mut Encoder<'_>) -> Result<(), EncodeError> {
        encoder.json.start_object()?;
        encoder.field("defined", &self.failure.defined)?;
        encoder.field("code", &self.code())?;
        // oRPC 2 reads no error that has a status.
        if self.code() != PROTOCOL_UNSUPPORTED {
            encoder.field("status", &self.status().as_u16())?;
        }
        encoder.field("message", &self.message())?;
        if let Some(data) = &self.failure.data {
            encoder.field("data", &**data)?;
        }
        Ok(encoder.json.end_object()?)
    }
}

impl<E: ProcedureError> Error<E> {
    /// One of the declared errors. `?` and `.into()` call this for a derived `E`.
    pub fn declared(error: E) -> Self {
        let mut error = error.into_error().cast();
        error.failure.defined = true;
        error
    }
}

impl<E: ProcedureError> From<Error> for Error<E> {
    fn from(error: Error) -> Self {
        error.cast()
    }
}

/// An error that is no part of a contract, and becomes a bare 500.
///
/// It stands between `From` and `Into<BoxError>` only for its name and message. The compiler's own
/// asks for `std::error::Error`, which a declared error must not have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an error of this procedure",
    label = "this procedure does not declare that error: turn it into one of its own with `map_err`, \
        or pass on an `Error<Other>` untyped with `.map_err(Error::into_undeclared)`"
)]
#[allow(unreachable_pub)]
pub trait ConvertsWithoutMapErr: Into<BoxError> {}

#[diagnostic::do_not_recommend]
impl<T: Into<BoxError>> ConvertsWithoutMapErr for T {}

impl<T: ConvertsWithoutMapErr, E> From<T> for Error<E> {
    fn from(cause: T) -> Self {
        Error::internal(cause).cast()
    }
}

impl<E> fmt::Debug for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("code", &self.code())
            .field("status", &self.status())
            .field("message", &self.message())
            .field("data", &self.data())
            .field("cause", &self.cause())
            .finish()
    }
}

impl<E> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())
    }
}

/// An error for a log: any [`std::error::Error`], or an [`Error`], which must not be one.
pub trait Reportable: fmt::Debug + fmt::Display {
    /// The error behind this one.
    fn reported_cause(&self) -> Option<&(dyn std::error::Error + 'static)>;
}

impl<T: std::error::Error> Reportable for T {
    fn reported_cause(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source()
    }
}

impl<E> Reportable for Error<E> {
    fn reported_cause(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause()?)
    }
}

/// The message of a caught panic, as an error for the log.
pub fn panic_cause(panic: Box<dyn Any + Send>) -> BoxError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("panic: {}", text.unwrap_or("no message")).into()
}
