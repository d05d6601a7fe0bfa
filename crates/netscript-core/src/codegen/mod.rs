//! Documents that are written from a contract.

mod openapi;
mod typescript;

pub use openapi::{OpenApiOptions, with_service_statuses};
