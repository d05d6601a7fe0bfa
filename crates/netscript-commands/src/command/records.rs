use serde::Serialize;

use crate::{CanonicalJson, CodecError, SetupError, Timestamp};

/// An entry in the audit trail: an action on a subject. The actor and the time are added for you.
#[derive(Debug)]
#[must_use = "pass it to `Execution::audit`"]
pub struct AuditRecord {
    pub(super) action: String,
    pub(super) subject_type: String,
    pub(super) subject_id: String,
    pub(super) data: Option<Result<CanonicalJson, CodecError>>,
}

impl AuditRecord {
    /// `action` was done to the `subject_type` with the id `subject_id`.
    pub fn new(
        action: impl Into<String>,
        subject_type: impl Into<String>,
        subject_id: impl ToString,
    ) -> Self {
        Self {
            action: action.into(),
            subject_type: subject_type.into(),
            subject_id: subject_id.to_string(),
            data: None,
        }
    }

    /// Adds details.
    pub fn with_data(mut self, data: &impl Serialize) -> Self {
        self.data = Some(CanonicalJson::encode(data));
        self
    }
}

/// A message for the outbox, which the [relay](crate::relay) delivers after the commit.
#[derive(Debug)]
#[must_use = "pass it to `Execution::publish`"]
pub struct Message {
    pub(super) destination: String,
    pub(super) topic: String,
    pub(super) payload: Result<CanonicalJson, CodecError>,
    pub(super) dedupe_key: Option<String>,
    pub(super) available_at: Option<Timestamp>,
}

impl Message {
    /// A message on `topic` for the sink that is registered as `destination`.
    pub fn new(
        destination: impl Into<String>,
        topic: impl Into<String>,
        payload: &impl Serialize,
    ) -> Self {
        Self {
            destination: destination.into(),
            topic: topic.into(),
            payload: CanonicalJson::encode(payload),
            dedupe_key: None,
            available_at: None,
        }
    }

    /// Sets the key by which a receiver recognises repeats. By default it is the row's id.
    ///
    /// It must differ between any two messages to one destination, whatever their topics: the
    /// second of two with one key is dropped as a repeat.
    pub fn with_dedupe_key(mut self, key: impl Into<String>) -> Self {
        self.dedupe_key = Some(key.into());
        self
    }

    /// Holds the message back until `time`.
    pub fn available_at(mut self, time: Timestamp) -> Self {
        self.available_at = Some(time);
        self
    }
}

/// An event that waits for its command to end.
#[derive(Debug)]
pub(super) struct Emitted {
    pub(super) topic: &'static str,
    pub(super) key: Option<String>,
    pub(super) payload: Result<CanonicalJson, CodecError>,
}

/// How much one execution may record. The default is also the ceiling: 64 audit records,
/// 64 events and messages, and 4 MiB for all their rows together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordLimits {
    pub(super) audit: usize,
    pub(super) outbox: usize,
    pub(super) bytes: usize,
}

impl RecordLimits {
    /// Tighter limits. Fails if one is above its ceiling, or if `bytes` is zero.
    pub fn new(audit: usize, outbox: usize, bytes: usize) -> Result<Self, SetupError> {
        let ceiling = Self::default();
        SetupError::new("executor", "invalid limits").unless(
            audit <= ceiling.audit
                && outbox <= ceiling.outbox
                && (1..=ceiling.bytes).contains(&bytes),
        )?;
        Ok(Self { audit, outbox, bytes })
    }
}

impl Default for RecordLimits {
    fn default() -> Self {
        Self { audit: 64, outbox: 64, bytes: 4 << 20 }
    }
}
