//! Documents that are written from a contract, and the comparison of two of them.

#[cfg(feature = "diff")]
pub mod diff;
mod extension;
mod openapi;
mod typescript;
mod walk;

pub use openapi::OpenApiOptions;
