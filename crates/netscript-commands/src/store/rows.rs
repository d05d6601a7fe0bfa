//! The rows that commands write. They mirror a fixed layout, so their fields are public.

use serde::Serialize;

use crate::Timestamp;

/// The columns of a receipt that are known before the handler runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReceiptClaim {
    /// The candidate execution id.
    pub id: String,
    /// The namespace of the key.
    pub scope: String,
    /// The definition's name.
    pub command_name: String,
    /// The definition's version.
    pub command_version: i64,
    /// SHA-256 of the key, in lowercase hex.
    pub key_hash: String,
    /// SHA-256 of the canonical request, in lowercase hex.
    pub request_hash: String,
    /// `principal` or `system`.
    pub actor_kind: String,
    /// The actor's subject.
    pub actor_subject: String,
    /// The request's correlation id.
    pub correlation_id: String,
    /// When the execution began.
    pub created_at: Timestamp,
}

/// What completes a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// The id that the claim returned.
    pub receipt_id: String,
    /// The output, as jcs-v1.
    pub response_json: String,
    /// When the handler had finished.
    pub completed_at: Timestamp,
}

/// A whole receipt row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The columns written by the claim.
    pub claim: ReceiptClaim,
    /// The output, as jcs-v1. Absent only before the commit.
    pub response_json: Option<String>,
    /// When the handler had finished. Absent only before the commit.
    pub completed_at: Option<Timestamp>,
}

/// The columns of a receipt that a replay reads, unchecked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredReceipt {
    /// The first execution's id.
    pub id: String,
    /// The first request's hash.
    pub request_hash: String,
    /// The version that served the first request.
    pub command_version: i64,
    /// The first request's correlation id.
    pub correlation_id: String,
    /// The first answer.
    pub response_json: Option<String>,
    /// When the first execution finished.
    pub completed_at: Option<Timestamp>,
}

impl StoredReceipt {
    /// Whether this is the receipt of the request that `claim` is for.
    pub fn answers(&self, claim: &ReceiptClaim) -> bool {
        self.request_hash == claim.request_hash && self.command_version == claim.command_version
    }
}

impl From<Receipt> for StoredReceipt {
    fn from(Receipt { claim, response_json, completed_at }: Receipt) -> Self {
        let ReceiptClaim { id, request_hash, command_version, correlation_id, .. } = claim;
        Self { id, request_hash, command_version, correlation_id, response_json, completed_at }
    }
}

/// The columns that tie an audit or outbox row to its execution.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The receipt's id, if there was a key.
    pub execution_id: String,
    /// The definition's name.
    pub command_name: String,
    /// The definition's version.
    pub command_version: i64,
    /// The request's correlation id.
    pub correlation_id: String,
}

/// A row of the audit table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditRow {
    /// The row's id.
    pub id: String,
    /// The execution that wrote it.
    #[serde(flatten)]
    pub origin: Origin,
    /// What was done.
    pub action: String,
    /// The kind of thing that it was done to.
    pub subject_type: String,
    /// That thing's id.
    pub subject_id: String,
    /// `principal` or `system`.
    pub actor_kind: String,
    /// The actor's subject.
    pub actor_subject: String,
    /// How the actor signed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor_scheme: Option<String>,
    /// Details, as jcs-v1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_json: Option<String>,
    /// When the row was made.
    pub occurred_at: Timestamp,
}

/// The columns of an outbox row that a command writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OutboxRow {
    /// The row's id.
    pub id: String,
    /// The execution that wrote it.
    #[serde(flatten)]
    pub origin: Origin,
    /// The name of a sink.
    pub destination: String,
    /// The kind of message.
    pub topic: String,
    /// The payload, as jcs-v1.
    pub payload_json: String,
    /// The key by which a receiver recognises repeats.
    pub dedupe_key: String,
    /// The envelope's `traceparent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    /// The envelope's `tracestate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<String>,
    /// When the row is due.
    pub available_at: Timestamp,
}

/// The columns of an event that a command writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EventRow {
    /// The event's id, by which receivers recognise repeats.
    pub id: String,
    /// The execution that emitted it.
    #[serde(flatten)]
    pub origin: Origin,
    /// The kind of event.
    pub topic: String,
    /// The key that orders it, or the hash of one that is not 1 to 256 bytes without NUL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_key: Option<String>,
    /// The payload, as jcs-v1.
    pub payload_json: String,
    /// The envelope's `traceparent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    /// The envelope's `tracestate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<String>,
    /// When the row was made.
    pub occurred_at: Timestamp,
}
