//! From a procedure's kind of result to a command's.

use http::StatusCode;

use super::{CommandError, Failure};
use crate::Error;

/// What a [`#[command]`](super::command) function returns: `Result<T, Error<E>>`, as a procedure
/// does. A [`Handle`](super::Handle) of your own can use it too.
#[diagnostic::on_unimplemented(
    message = "a command cannot return `{Self}`",
    note = "return `Result<Output, Error>`, or `Result<Output, Error<YourErrors>>`"
)]
pub trait CommandResult {
    /// The command's output.
    type Output;
    /// The command's own error.
    type Error;

    /// Gives the executor back the failures and the database's errors that `?` has made a 500 of,
    /// so that a conflict is a 409 and a deadlock a 503. Any other error stays the handler's own.
    fn into_command_result(self) -> Result<Self::Output, CommandError<Self::Error>>;
}

impl<T, E> CommandResult for Result<T, Error<E>> {
    type Output = T;
    type Error = Error<E>;

    fn into_command_result(self) -> Result<T, CommandError<Error<E>>> {
        self.map_err(|mut error| match take_failure(&mut error) {
            Some(failure) => CommandError::Failure(failure),
            None => CommandError::Handler(error),
        })
    }
}

fn take_failure<E>(error: &mut Error<E>) -> Option<Failure> {
    // Any other answer is the handler's choice, whatever cause it gives for the log.
    if error.status() != StatusCode::INTERNAL_SERVER_ERROR
        || error.code() != "INTERNAL_SERVER_ERROR"
    {
        return None;
    }
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    if let Some(cause) = error.take_cause::<sqlx::Error>() {
        return Some(cause.into());
    }
    error.take_cause().or_else(|| error.take_cause::<CommandError>()?.into_handler_error().err())
}
