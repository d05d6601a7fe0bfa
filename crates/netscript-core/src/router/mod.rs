//! Typed procedures, and the handlers and middleware that serve them.

#[cfg(test)]
mod decoding_tests;
mod endpoint;
mod handler;
mod procedure;
mod sent;
mod signature;
mod tree;

pub use endpoint::Endpoint;
pub use handler::{Next, Reply};
pub use procedure::Procedure;
pub use sent::SentInput;
use signature::Codec;
pub use signature::{Input, Output};
pub use tree::Router;
