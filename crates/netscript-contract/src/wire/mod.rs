//! The RPC and REST formats, for the crates that carry them over HTTP.
//!
//! Applications have no use for this module, and it may change in any release.

mod body;
mod disposition;
pub(crate) mod event_reader;
mod input;
mod multipart;
mod rest;
pub mod rpc;
pub mod sse;
pub mod url;

use std::fmt;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};

pub use crate::call::{Call, Endpoint, find_cookie};
pub use crate::contract::{IDEMPOTENCY_KEY, IDEMPOTENT_REPLAYED, RoutePath, Segment};
pub use crate::error::{CommandRefusal, panic_cause};
pub use input::RawInput;

use crate::Error;
use crate::encode::{Encode, EncodeError, Encoded, Encoder, encode};

/// The `Content-Type` of JSON.
pub const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// The two ways in which every procedure is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// oRPC's own protocol, where values keep their JavaScript types.
    Rpc,
    /// Plain HTTP, as OpenAPI describes it.
    Rest,
}

/// The body of a response.
pub enum Payload {
    /// All of it.
    Full(Bytes),
    /// Blocks of an event stream. After an error the host sends [`sse::error`] and stops.
    Events(BoxStream<'static, Result<Bytes, Error>>),
}

impl Protocol {
    /// The response to a failed call.
    pub fn failure(self, error: &Error) -> Response<Bytes> {
        let (status, json) = self.error_json(error);
        response(status, JSON, json)
    }

    pub(crate) fn reply(
        self,
        endpoint: &Endpoint,
        output: Option<&dyn Encode>,
    ) -> Result<Response<Payload>, Error> {
        let encoded = output.map(|output| {
            let encoded = self.encode(endpoint.expected_output_size(), |e| output.encode(e))?;
            endpoint.note_output_size(encoded.json.len());
            Ok::<_, EncodeError>(encoded)
        });
        let response = match self {
            Self::Rpc => rpc::reply(encoded.transpose()?),
            Self::Rest => rest::reply(&endpoint.procedure, encoded.transpose()?)?,
        };
        Ok(response.map(Payload::Full))
    }

    /// One value, in an envelope if the protocol has one.
    fn encode(
        self,
        capacity: usize,
        write: impl FnOnce(&mut Encoder<'_>) -> Result<(), EncodeError>,
    ) -> Result<Encoded, EncodeError> {
        match self {
            Self::Rpc => encode(capacity, |encoder| rpc::write_envelope(encoder, write)),
            Self::Rest => encode(capacity, write),
        }
    }

    fn error_json(self, error: &Error) -> (StatusCode, Bytes) {
        match self.encode(256, |encoder| error.write(encoder)) {
            Ok(encoded) => (error.status(), encoded.json.into()),
            // This one has no data, so it does encode.
            Err(cause) => self.error_json(&Error::internal(cause)),
        }
    }
}

/// A response with a status, a content type and a body.
pub fn response<B>(status: StatusCode, content_type: HeaderValue, body: B) -> Response<B> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(bytes) => write!(f, "Full({} bytes)", bytes.len()),
            Self::Events(_) => f.write_str("Events"),
        }
    }
}
