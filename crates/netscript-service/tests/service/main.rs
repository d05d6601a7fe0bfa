//! The integration tests, as one binary.

mod answers;
mod client;
#[cfg(all(feature = "sqlite", feature = "testing"))]
mod commands;
mod contracts;
mod files;
mod layout;
#[cfg(feature = "mcp")]
mod mcp;
mod operations;
mod pipeline;
mod production;
mod socket;
mod support;
mod typescript;
