//! The headers of an idempotent procedure, spelled as they are documented.

/// The request header that names one attempt and all its retries.
pub const IDEMPOTENCY_KEY: &str = "Idempotency-Key";

/// The response header that is `true` on an answer from a receipt.
pub const IDEMPOTENT_REPLAYED: &str = "Idempotent-Replayed";
