//! Tests of the public API. Those that need a server are ignored, unless run as
//! `scripts/with-servers cargo test -p netscript-commands --all-features -- --include-ignored`.
#![cfg_attr(
    not(all(feature = "sqlite", feature = "postgres-tls", feature = "nats", feature = "webhook")),
    allow(dead_code, unused_imports, reason = "the support modules serve every feature")
)]

mod support;

mod executor;
mod identity;
mod json;
mod kit;
mod records;
mod telemetry;

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
