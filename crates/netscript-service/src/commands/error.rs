//! From a command's failure to its caller's error.

use std::error::Error as _;

use netscript_core::contract::CommandRefusal;
use netscript_core::router::SentInput;
use serde_json::json;

use super::{CodecError, CodecPhase, CommandError, EnvelopeReason, Failure, FailureKind};
use crate::{Context, Error};

pub(super) const RETRY_AFTER_SECONDS: u32 = 1;

/// Why [`cx.execute`](super::ExecuteCommand::execute) gave no output.
///
/// `?` turns it into the procedure's [`Error`], and treats the handler's own error `H` as it would
/// in the procedure itself: a declared error stays declared, and a [`std::error::Error`] is a 500.
#[derive(Debug)]
#[non_exhaustive]
pub enum ExecuteError<H> {
    /// The call was refused or failed, and this is its answer.
    Failed(Error),
    /// The handler's own error, unchanged.
    Handler(H),
}

impl<H: Into<Error<E>>, E> From<ExecuteError<H>> for Error<E>
where
    Error: Into<Self>,
{
    fn from(error: ExecuteError<H>) -> Self {
        match error {
            ExecuteError::Failed(error) => error.into(),
            ExecuteError::Handler(error) => error.into(),
        }
    }
}

impl<H> ExecuteError<H> {
    pub(super) fn of<Cx>(error: CommandError<H>, cx: &Context<Cx>) -> Self {
        let key_argument = cx.extensions().get().and_then(SentInput::key_argument);
        error.into_handler_error().map_or_else(
            |failure| Self::Failed(answer(failure, cx.procedure().key_field(), key_argument)),
            Self::Handler,
        )
    }
}

fn answer(failure: Failure, key_field: Option<&str>, key_argument: Option<&str>) -> Error {
    let refuse = |refusal: CommandRefusal| refusal.error(failure.clone());
    let invalid = |rule: &str| broken_rule(&failure, rule, None);
    if let Some(limit) = failure.exceeded_limit() {
        return invalid(limit).with_cause(failure.clone());
    }
    let error = match failure.kind() {
        FailureKind::OptimisticConflict => refuse(CommandRefusal::Conflict),
        FailureKind::IdempotencyKeyReuse => refuse(CommandRefusal::KeyReuse),
        FailureKind::InProgress { .. } => refuse(CommandRefusal::InProgress),
        FailureKind::InvalidEnvelope(EnvelopeReason::IdempotencyRequired) => match key_argument
            .or(key_field)
        {
            Some(name) if key_argument.is_some() => {
                let rule = format!("Send a key of 16 to 256 bytes, such as a UUID, in `{name}`");
                broken_rule(&failure, &rule, key_argument)
            }
            Some(field) => {
                let rule = format!(
                    "Send one key of 16 to 256 bytes, such as a UUID, in `{field}` or in the \
                     Idempotency-Key header; if in both, the same"
                );
                broken_rule(&failure, &rule, key_field)
            }
            None => invalid(
                "Send one Idempotency-Key header of 16 to 256 bytes in UTF-8, such as a UUID; \
                 in a batch, one for each call",
            ),
        },
        // The correlation id is the request id, which is always valid.
        FailureKind::InvalidEnvelope(EnvelopeReason::Correlation) => {
            invalid("The expected version must be 1 to 256 bytes without NUL")
        }
        FailureKind::InvalidEnvelope(EnvelopeReason::Actor) => {
            invalid("The caller's subject must be 1 to 256 bytes without NUL")
        }
        FailureKind::InvalidEnvelope(_) => invalid("The trace context is not valid"),
        FailureKind::CodecFailure(CodecPhase::Fingerprint) => {
            invalid(match failure.source().is_some_and(|cause| cause.is::<CodecError>()) {
                true => "A command's input must have integers within ±(2^53−1)",
                false => {
                    "The part of the input that scopes the key must be 1 to 256 bytes without NUL"
                }
            })
        }
        _ if failure.is_retryable() => {
            let mut data = json!(failure);
            data["retryAfter"] = RETRY_AFTER_SECONDS.into();
            data["reason"] = failure.kind().name().into();
            CommandRefusal::Unavailable.error(data)
        }
        _ => return Error::internal(failure),
    };
    if failure.source().is_some() { error.with_cause(failure) } else { error }
}

/// Beside the failure, the data has what forms read in NetScript's own `VALIDATION_ERROR`.
fn broken_rule(failure: &Failure, rule: &str, field: Option<&str>) -> Error {
    let mut data = json!(failure);
    (data["formErrors"], data["fieldErrors"]) = match field {
        Some(field) => (json!([]), json!({ field: [rule] })),
        None => (json!([rule]), json!({})),
    };
    CommandRefusal::Invalid.error(data).with_message(rule.to_owned())
}
