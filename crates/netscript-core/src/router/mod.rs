//! Typed procedures, and the handlers and middleware that serve them.

#[cfg(test)]
mod decoding_tests;
mod endpoint;
mod handler;
mod procedure;
mod signature;
mod tree;

pub use endpoint::Endpoint;
pub use handler::{Next, Reply};
pub use procedure::Procedure;
use signature::Codec;
pub use signature::{Input, Output};
pub use tree::Router;
