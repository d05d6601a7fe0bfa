//! The integration tests, as one binary.

mod client;
#[cfg(all(feature = "sqlite", feature = "testing"))]
mod commands;
mod contracts;
mod files;
mod layout;
mod operations;
mod pipeline;
mod production;
mod support;
mod typescript;
