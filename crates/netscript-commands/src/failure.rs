use std::error::Error;
use std::fmt;
use std::sync::Arc;

use netscript_core::contract::Reportable;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::BoxError;
use crate::limit::Exceeded;

/// Why a command did not give its output: a [`Failure`], or the handler's own error.
///
/// In a handler, `?` converts a `Failure` and a `sqlx::Error`. Wrap your own error in
/// [`CommandError::Handler`].
#[derive(Debug)]
#[non_exhaustive]
pub enum CommandError<E = std::convert::Infallible> {
    /// The executor or the store refused or failed.
    Failure(Failure),
    /// The handler's own error, unchanged.
    Handler(E),
}

impl<E> CommandError<E> {
    /// The failure, unless this is the handler's own error.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failure(failure) => Some(failure),
            Self::Handler(_) => None,
        }
    }

    /// The handler's own error, or else the failure.
    pub fn into_handler_error(self) -> Result<E, Failure> {
        match self {
            Self::Failure(failure) => Err(failure),
            Self::Handler(error) => Ok(error),
        }
    }
}

impl<E> From<Failure> for CommandError<E> {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl<E> From<FailureKind> for CommandError<E> {
    fn from(kind: FailureKind) -> Self {
        Self::Failure(kind.into())
    }
}

impl<E: fmt::Display> fmt::Display for CommandError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failure(failure) => failure.fmt(f),
            Self::Handler(error) => error.fmt(f),
        }
    }
}

impl<E: Reportable> Error for CommandError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Failure(failure) => failure.source(),
            Self::Handler(error) => error.reported_cause(),
        }
    }
}

/// A failure of the executor or a store.
///
/// It serialises as its kind, `retryable` and one detail field, which are safe to send to a
/// client. The cause is only reachable through [`Error::source`], for logs.
#[derive(Clone, Debug)]
pub struct Failure {
    kind: FailureKind,
    cause: Option<Arc<dyn Error + Send + Sync>>,
}

impl Failure {
    /// A failure of the store in `phase`.
    pub fn store(phase: StorePhase, retryable: bool) -> Self {
        FailureKind::StoreFailure { phase, retryable }.into()
    }

    /// The state is not what the caller expected. A handler returns it with `?`.
    pub fn conflict() -> Self {
        FailureKind::OptimisticConflict.into()
    }

    pub(crate) fn codec(phase: CodecPhase, cause: impl Into<BoxError>) -> Self {
        Self::from(FailureKind::CodecFailure(phase)).caused_by(cause)
    }

    /// Attaches the error behind this failure.
    #[must_use]
    pub fn caused_by(mut self, cause: impl Into<BoxError>) -> Self {
        self.cause = Some(cause.into().into());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// A sentence that names the limit which the input, the output or the records went past, if
    /// that is the cause. It holds none of their data, so a client may read it.
    pub fn exceeded_limit(&self) -> Option<&str> {
        self.cause.as_deref()?.downcast_ref().map(|Exceeded(sentence)| &**sentence)
    }

    /// Whether sending the same request again is safe and may succeed.
    pub fn is_retryable(&self) -> bool {
        match self.kind {
            FailureKind::InProgress { .. } | FailureKind::Aborted => true,
            FailureKind::StoreFailure { retryable, .. } => retryable,
            _ => false,
        }
    }
}

impl From<FailureKind> for Failure {
    fn from(kind: FailureKind) -> Self {
        Self { kind, cause: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Command failure: {}", self.kind.name())
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", self.kind.name())?;
        map.serialize_entry("retryable", &self.is_retryable())?;
        match &self.kind {
            FailureKind::InProgress { retry_after_ms: Some(wait) } => {
                map.serialize_entry("retryAfterMs", wait)?
            }
            FailureKind::InvalidEnvelope(reason) => map.serialize_entry("reason", reason)?,
            FailureKind::UnsupportedCapability(capability) => {
                map.serialize_entry("capability", capability)?
            }
            FailureKind::CodecFailure(phase) => map.serialize_entry("phase", phase)?,
            FailureKind::StoreFailure { phase, .. } => map.serialize_entry("phase", phase)?,
            _ => {}
        }
        map.end()
    }
}

/// The kinds of [`Failure`], with their details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The handler found other state than the caller expected.
    OptimisticConflict,
    /// The key has a receipt for another request.
    IdempotencyKeyReuse,
    /// A command with this key is still running.
    InProgress {
        /// How long to wait before asking again.
        retry_after_ms: Option<u32>,
    },
    /// A field of the envelope breaks its rule.
    InvalidEnvelope(EnvelopeReason),
    /// The store cannot do what the definition asks.
    UnsupportedCapability(Capability),
    /// A value could not be encoded or decoded, or broke a limit.
    CodecFailure(CodecPhase),
    /// The stored receipt cannot be replayed.
    ReceiptCorrupt,
    /// The database failed.
    StoreFailure {
        /// The step that failed.
        phase: StorePhase,
        /// Whether a retry is safe and may succeed.
        retryable: bool,
    },
    /// The signal was cancelled, and nothing was committed.
    Aborted,
}

impl FailureKind {
    /// The kind as it is serialised, such as `in_progress`.
    pub fn name(self) -> &'static str {
        match self {
            Self::OptimisticConflict => "optimistic_conflict",
            Self::IdempotencyKeyReuse => "idempotency_key_reuse",
            Self::InProgress { .. } => "in_progress",
            Self::InvalidEnvelope(_) => "invalid_envelope",
            Self::UnsupportedCapability(_) => "unsupported_capability",
            Self::CodecFailure(_) => "codec_failure",
            Self::ReceiptCorrupt => "receipt_corrupt",
            Self::StoreFailure { .. } => "store_failure",
            Self::Aborted => "aborted",
        }
    }
}

/// The part of an envelope that was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EnvelopeReason {
    /// The actor's subject or scheme.
    Actor,
    /// The correlation id or the expected version.
    Correlation,
    /// The key is missing, or is not 16 to 256 bytes long.
    IdempotencyRequired,
    /// `traceparent` or `tracestate`.
    TraceContext,
}

/// What a store lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Capability {
    /// The isolation level that the definition names.
    Isolation,
}

/// The value that a codec failure concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CodecPhase {
    /// The input, its fingerprint or its scope.
    Fingerprint,
    /// The output, on its way into the receipt.
    ResponseEncode,
    /// The output, on its way out of the receipt.
    ResponseDecode,
    /// An audit or outbox record, an id or a clock reading.
    SideRecord,
}

/// The step of a transaction in which a store failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StorePhase {
    /// Opening the transaction.
    Begin,
    /// Claiming the key.
    Claim,
    /// Running the handler.
    Business,
    /// Writing the records.
    Flush,
    /// Storing the response in the receipt.
    Complete,
    /// Committing.
    Commit,
}
