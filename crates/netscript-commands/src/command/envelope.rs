use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Definition, TraceContext};
use crate::text::{is_bounded, is_storable};
use crate::{EnvelopeReason, Failure, FailureKind};

/// Who sends a command. The kind and the subject are part of a request's identity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Actor {
    kind: &'static str,
    subject: String,
    scheme: Option<String>,
}

impl Actor {
    /// An authenticated caller.
    pub fn principal(subject: impl Into<String>) -> Self {
        Self { kind: "principal", subject: subject.into(), scheme: None }
    }

    /// An authenticated caller and how it signed in. The scheme only goes to audit rows, so a
    /// retry under another scheme still replays.
    pub fn principal_with_scheme(subject: impl Into<String>, scheme: impl Into<String>) -> Self {
        Self { scheme: Some(scheme.into()), ..Self::principal(subject) }
    }

    /// The service itself, as in a scheduled job.
    pub fn system(subject: impl Into<String>) -> Self {
        Self { kind: "system", ..Self::principal(subject) }
    }

    /// `principal` or `system`.
    pub fn kind(&self) -> &'static str {
        self.kind
    }

    /// The caller's stable name.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// How a principal signed in, if known.
    pub fn scheme(&self) -> Option<&str> {
        self.scheme.as_deref()
    }
}

/// Everything about one request for a command, except its input.
///
/// The executor checks it: strings are 1 to 256 bytes without NUL, and a key at least 16.
#[derive(Clone)]
pub struct Envelope {
    actor: Actor,
    correlation_id: String,
    pub(super) key: Option<String>,
    is_key_optional: bool,
    expected_version: Option<String>,
    trace: Option<TraceContext>,
    pub(crate) service: Option<String>,
    pub(super) key_field: Option<&'static str>,
    pub(super) sent_input: Option<Arc<dyn Fn() -> Option<Value> + Send + Sync>>,
}

impl Envelope {
    /// A request by `actor`. The correlation id, such as a request id, is stored with every row.
    pub fn new(actor: Actor, correlation_id: impl Into<String>) -> Self {
        Self {
            actor,
            correlation_id: correlation_id.into(),
            key: None,
            is_key_optional: false,
            expected_version: None,
            trace: None,
            service: None,
            key_field: None,
            sent_input: None,
        }
    }

    /// Sets the idempotency key. Only its hash is stored.
    #[must_use]
    pub fn with_key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Lets this request run without a key, and so without a receipt, whatever its command's
    /// definition says.
    #[must_use]
    pub fn with_optional_key(mut self) -> Self {
        self.is_key_optional = true;
        self
    }

    /// Names the field of the input that carries the key. It is left out of the fingerprint.
    #[must_use]
    pub fn with_key_field(mut self, name: &'static str) -> Self {
        self.key_field = Some(name);
        self
    }

    /// Gives the input as its caller wrote it, where an absent field and a `null` still differ.
    ///
    /// It is asked for only when the key's receipt has another hash. A TypeScript service hashes
    /// just the fields that were sent, and this tells which they were.
    #[must_use]
    pub fn with_sent_input(
        mut self,
        input: impl Fn() -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.sent_input = Some(Arc::new(input));
        self
    }

    /// Sets the version that the caller expects the state to have, for the handler to compare.
    #[must_use]
    pub fn with_expected_version(mut self, version: impl Into<String>) -> Self {
        self.expected_version = Some(version.into());
        self
    }

    /// Sets the trace context that the command's messages carry.
    #[must_use]
    pub fn with_trace(mut self, trace: TraceContext) -> Self {
        self.trace = Some(trace);
        self
    }

    /// Names the service whose relay delivers the command's messages and events.
    #[must_use]
    pub fn with_service(mut self, name: impl Into<String>) -> Self {
        self.service = Some(name.into());
        self
    }

    /// Who sends the command.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// The id that ties this request to its rows.
    pub fn correlation_id(&self) -> &str {
        &self.correlation_id
    }

    /// The version that the caller expects, if any.
    pub fn expected_version(&self) -> Option<&str> {
        self.expected_version.as_deref()
    }

    /// The caller's trace context, if any.
    pub fn trace(&self) -> Option<&TraceContext> {
        self.trace.as_ref()
    }

    pub(super) fn validate(&self, definition: &Definition) -> Result<(), Failure> {
        let key_is_valid = match &self.key {
            Some(key) => is_storable(key, 16..=256),
            None => self.is_key_optional || !definition.requires_key(),
        };
        let reason =
            if !is_bounded(&self.actor.subject) || !self.actor.scheme().is_none_or(is_bounded) {
                EnvelopeReason::Actor
            } else if !is_bounded(&self.correlation_id)
                || !self.expected_version().is_none_or(is_bounded)
            {
                EnvelopeReason::Correlation
            } else if !key_is_valid {
                EnvelopeReason::IdempotencyRequired
            } else {
                return Ok(());
            };
        Err(FailureKind::InvalidEnvelope(reason).into())
    }
}

/// Leaves out the key, which must not reach a log.
impl fmt::Debug for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Envelope")
            .field("actor", &self.actor)
            .field("correlation_id", &self.correlation_id)
            .field("expected_version", &self.expected_version)
            .field("trace", &self.trace)
            .finish_non_exhaustive()
    }
}
