//! The errors that a procedure publishes.

use std::borrow::Cow;

use schemars::JsonSchema;

use super::{Error, codes};
use crate::contract::{SchemaSource, schema_source};

/// A set of typed errors that a procedure declares. Derive it on an enum.
///
/// The type must not implement [`std::error::Error`]: `?` turns those into a 500.
///
/// ```
/// # use netscript_contract::prelude::*;
/// #[derive(Debug, ProcedureError)]
/// enum OrderError {
///     /// No such order.
///     #[procedure_error(status = 404)]
///     OrderNotFound { id: u32 },
/// }
///
/// let error: Error<OrderError> = OrderError::OrderNotFound { id: 7 }.into();
/// assert_eq!(error.code(), "ORDER_NOT_FOUND");
/// assert_eq!(error.data().unwrap()["id"], 7);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of procedure errors",
    note = "add `#[derive(ProcedureError)]` to it"
)]
pub trait ProcedureError: Sized + 'static {
    /// Every error in the set.
    fn declarations() -> Vec<ErrorDeclaration>;

    /// This value's code, status, message and data, which must match its declaration.
    fn into_error(self) -> Error;
}

/// The error set of a procedure that declares none.
#[derive(Debug)]
#[non_exhaustive]
pub enum Undeclared {}

/// What may stand for `E` in [`Error<E>`]: [`Undeclared`] or a [`ProcedureError`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of procedure errors",
    note = "add `#[derive(ProcedureError)]` to it"
)]
pub trait ErrorSet: Declares + 'static {}

impl ErrorSet for Undeclared {}

#[diagnostic::do_not_recommend]
impl<E: ProcedureError> ErrorSet for E {}

/// The sealed part of [`ErrorSet`].
#[allow(unreachable_pub)]
pub trait Declares {
    fn all() -> Vec<ErrorDeclaration>;
}

impl Declares for Undeclared {
    fn all() -> Vec<ErrorDeclaration> {
        Vec::new()
    }
}

impl<E: ProcedureError> Declares for E {
    fn all() -> Vec<ErrorDeclaration> {
        E::declarations()
    }
}

/// What a procedure returns: `Result<Output, Error<Errors>>`. Through this, `#[contract]` reads an
/// alias of such a type.
#[diagnostic::on_unimplemented(
    message = "a procedure cannot return `{Self}`",
    label = "not a `Result` that fails with `Error`",
    note = "return `Result<Output, Error>` or `Result<Output, Error<YourErrors>>`, or an alias of one"
)]
pub trait ProcedureResult {
    /// The type of a success.
    type Output;
    /// The declared errors.
    type Errors;
}

#[diagnostic::do_not_recommend]
impl<O, E> ProcedureResult for Result<O, Error<E>> {
    type Output = O;
    type Errors = E;
}

/// One error of a [`ProcedureError`], as it is published.
#[derive(Clone, Debug)]
#[must_use]
pub struct ErrorDeclaration {
    pub(crate) code: &'static str,
    pub(crate) status: u16,
    pub(crate) message: Cow<'static, str>,
    pub(crate) description: Option<&'static str>,
    pub(crate) data: Option<SchemaSource>,
}

impl ErrorDeclaration {
    /// An error with the code's default status and message, and no data.
    pub fn new(code: &'static str) -> Self {
        let (status, message) = codes::defaults(code.into());
        Self { code, status: status.as_u16(), message, description: None, data: None }
    }

    /// Sets the status, from 400 to 599.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Sets the message.
    pub fn with_message(self, message: &'static str) -> Self {
        Self { message: message.into(), ..self }
    }

    /// Explains the error in the documentation.
    pub fn with_description(self, description: &'static str) -> Self {
        Self { description: Some(description), ..self }
    }

    /// Says that the error carries a `T`.
    pub fn with_data<T: JsonSchema>(self) -> Self {
        Self { data: Some(schema_source::<T>()), ..self }
    }

    pub(crate) fn meaning(&self) -> &str {
        self.description.unwrap_or(&self.message)
    }

    /// The error as it is sent, but for its data.
    pub(crate) fn to_error(&self) -> Error {
        let error = Error::new(self.code).with_status(self.status);
        let mut error = error.with_message(self.message.clone());
        error.failure.defined = true;
        error
    }

    pub(crate) fn has_error_status(&self) -> bool {
        codes::error_status(self.status).is_some()
    }

    pub(crate) fn describes<E>(&self, error: &Error<E>) -> bool {
        self.code == error.code()
            && error.status() == self.status
            && self.data.is_some() == error.failure.data.is_some()
    }
}
