//! The integration tests, as one binary.

mod client;
#[cfg(feature = "sqlite")]
mod commands;
mod contracts;
mod operations;
mod pipeline;
mod support;
mod typescript;
