//! Small pieces that every other folder may use.

mod budget;
pub(crate) mod env;
pub(crate) mod origin;
#[cfg(any(feature = "client", feature = "jwt"))]
pub(crate) mod outbound;
pub(crate) mod refusal;
mod scheme;
mod seat;
mod stall;
pub(crate) mod unwind;

use std::net::SocketAddr;

use axum::extract::ConnectInfo;

pub(crate) use budget::{Budget, Share};
pub use refusal::InternalError;
pub use scheme::Transport;
pub(crate) use seat::Seat;
pub(crate) use stall::Stall;

/// The peer that an axum host, or a layer, has named.
pub(crate) fn peer_of(extensions: &http::Extensions) -> Option<SocketAddr> {
    extensions.get::<ConnectInfo<SocketAddr>>().map(|info| info.0)
}
