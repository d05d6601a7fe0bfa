//! Keeping a service running: its health, its start and stop, and its database's check.

pub(crate) mod database;
pub(crate) mod health;
pub(crate) mod lifecycle;
pub mod runtime_host;

pub use database::Database;
pub use health::{Health, HealthCheck, HealthOptions};
pub use lifecycle::{ShutdownReason, ShutdownReport, StartError, UncleanShutdown};
