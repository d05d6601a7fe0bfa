//! The RPC, REST and tool codecs: from a call's bytes to its input, and from its output to a reply.
//!
//! Nothing here knows how a transport frames them.

mod audit;
mod body;
pub(crate) mod decode;
mod disposition;
mod download;
pub(crate) mod event_reader;
mod format;
mod input;
mod multipart;
mod output;
mod rest;
pub mod rpc;
pub(crate) mod sent;
pub mod tool;
mod upload;
pub mod url;
mod weight;

pub use crate::value::Allowance;
pub use download::Download;
pub use format::Format;
pub use input::RawInput;
pub use output::{JSON, Payload, StreamItem, response};
pub use upload::{Lease, Receiver, Upload};

/// The ways in which a procedure is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// oRPC's own protocol, where values keep their JavaScript types.
    Rpc,
    /// Plain HTTP, as OpenAPI describes it.
    Rest,
    /// A tool's call: the arguments as the body, and the whole output as plain JSON.
    Tool,
}
