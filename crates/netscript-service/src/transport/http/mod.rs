//! HTTP requests: the stages in call order, then dispatch.
//!
//! Built-in stages run as a plain list. Each of the application's tower layers cuts that list, so
//! a pipeline is a chain of [`Segment`]s, and each segment matches the request afresh.

mod body_limit_layer;
#[cfg(feature = "compression")]
mod compression;
pub(crate) mod cors;
mod dispatch;
pub(crate) mod docs;
mod etag;
mod failures;
mod files;
mod future;
mod info;
mod layer;
mod segment;
mod stage;

pub use body_limit_layer::BodyLimitLayer;
#[cfg(feature = "compression")]
pub(crate) use compression::compress;
pub use cors::Cors;
pub(crate) use dispatch::{Compress, Service};
pub use docs::{DocsOptions, Theme};
pub use future::ResponseFuture;
pub(crate) use info::Info;
pub(crate) use layer::BoxLayer;
pub use layer::{InnerService, Middleware};
pub(crate) use segment::Segment;
pub(crate) use stage::Stage;

use http::request::Parts;

/// Takes a request's head from behind a reference, for what needs to own it.
fn take(head: &mut Parts) -> Parts {
    std::mem::replace(head, http::Request::new(()).into_parts().0)
}
