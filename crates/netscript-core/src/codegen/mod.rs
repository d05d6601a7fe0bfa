//! Documents that are written from a contract, and the comparison of two of them.

#[cfg(feature = "diff")]
pub mod diff;
mod openapi;
mod typescript;

pub use openapi::{OpenApiOptions, with_service_statuses};
