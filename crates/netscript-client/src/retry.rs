//! Which calls may be sent again, after which failures, and how soon.

use std::time::Duration;

use netscript_contract::ProcedureInfo;
use netscript_contract::client::{
    IDEMPOTENCY_KEY, RemoteError, TransportError, TransportErrorKind,
};
use netscript_contract::http::{HeaderMap, Method};
use netscript_contract::serde_json::Value;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// Whether running the call twice is the same as running it once.
pub(crate) fn is_safe(procedure: &ProcedureInfo, headers: &HeaderMap) -> bool {
    procedure.method() == Method::GET
        || (procedure.is_idempotent() && headers.contains_key(IDEMPOTENCY_KEY))
        // The client leaves the header out only if this field has the key.
        || procedure.key_field().is_some()
}

/// The least wait before an attempt that could go better, or `None` if none could.
pub(crate) fn after_failure(error: &TransportError) -> Option<Duration> {
    (error.kind() == TransportErrorKind::Connection).then_some(Duration::ZERO)
}

/// Like [`after_failure`], for an error that was answered.
pub(crate) fn after_answer(error: &RemoteError) -> Option<Duration> {
    let asked = error.retry_after();
    match error.status().as_u16() {
        // An earlier attempt, whose connection broke, is still running under the same key.
        409 if error.code() == "COMMAND_IN_PROGRESS" => {
            let millis = error.data::<Value>().and_then(|data| data.get("retryAfterMs")?.as_u64());
            Some(asked.or(millis.map(Duration::from_millis)).unwrap_or_default())
        }
        // A declared error is the procedure's own answer, unless it says when to come back.
        408 | 429 | 502..=504 if error.is_defined() => asked,
        408 | 429 | 502..=504 => Some(asked.unwrap_or_default()),
        _ => None,
    }
}

/// Doubles with each retry. The jitter keeps callers that failed together from returning together.
pub(crate) fn backoff(earlier_retries: u32) -> Duration {
    let ceiling = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(earlier_retries));
    ceiling.min(MAX_BACKOFF).mul_f64(0.5 + fastrand::f64() / 2.0)
}
