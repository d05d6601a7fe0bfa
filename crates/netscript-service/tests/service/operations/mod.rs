//! Stores, checks and shutdown. What needs a process of its own is in the interop tests.

mod health;
#[cfg(feature = "jwt")]
mod jwt;
#[cfg(feature = "jwt")]
mod jwt_issuing;
mod kv;
#[cfg(all(feature = "prometheus", feature = "sqlite"))]
mod metrics;
mod runtime_host;
#[cfg(feature = "otel")]
mod telemetry;
