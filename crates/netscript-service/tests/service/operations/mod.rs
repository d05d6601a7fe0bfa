//! Tokens, stores, TLS, telemetry and the database check.
