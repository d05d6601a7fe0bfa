//! Logs, spans and metrics.

pub mod logging;
pub(crate) mod telemetry;
