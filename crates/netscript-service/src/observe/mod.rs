//! Logs, spans and metrics.

pub mod logging;
mod saturation;
pub(crate) mod telemetry;

pub(crate) use saturation::Saturation;
