//! The ways in. Each turns its bytes into calls for the invoker, and frames the replies.

mod app;
mod batch;
pub(crate) mod claims;
pub(crate) mod http;
#[cfg(feature = "mcp")]
pub(crate) mod mcp;
mod memory;
pub(crate) mod socket;
mod sse;
mod version;

pub use self::http::{
    BodyLimitLayer, Cors, DocsOptions, InnerService, Middleware, ResponseFuture, Theme,
};
pub use app::ServiceApp;
