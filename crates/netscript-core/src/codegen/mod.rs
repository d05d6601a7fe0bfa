//! Documents that are written from a contract, and the comparison of two of them.

#[cfg(feature = "diff")]
pub mod diff;
mod extension;
mod openapi;
#[cfg(feature = "mcp")]
pub mod tools;
mod typescript;
mod walk;

pub use openapi::OpenApiOptions;
