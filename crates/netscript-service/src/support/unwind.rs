use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use netscript_core::contract::panic_cause;

use crate::BoxError;

/// Runs an application's future, and takes a panic for one more way to fail.
pub(crate) fn caught<T>(
    future: impl Future<Output = Result<T, BoxError>>,
) -> impl Future<Output = Result<T, BoxError>> {
    let outcome = AssertUnwindSafe(future).catch_unwind();
    outcome.map(|outcome| outcome.unwrap_or_else(|panic| Err(panic_cause(panic))))
}

/// An error's text with those of its causes, for a log.
pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
