//! The form in which answers are sent.

use netscript_core::contract::AnyErrorMapper;

use super::ServiceBuilder;
use crate::ErrorMapper;

impl ServiceBuilder {
    /// Lets `mapper` give every failure outside RPC its status and its body: invalid input, the
    /// refusals of guards and limits, and the errors of handlers. The OpenAPI document follows.
    pub fn with_error_mapper(self, mapper: impl ErrorMapper) -> Self {
        Self { error_mapper: Some(AnyErrorMapper::new(mapper)), ..self }
    }

    /// Gives the answers of `GET` procedures an `ETag`, and sends a 304 without a body to a client
    /// that has the same answer. The guards and the handler still run.
    pub const fn with_etags(mut self) -> Self {
        self.has_etags = true;
        self
    }

    /// Sends JSON and other text of 1 KiB or more as gzip to the clients that accept it. Streams
    /// are left as they are.
    #[cfg(feature = "compression")]
    pub fn with_compression(self) -> Self {
        Self { compress: Some(crate::transport::http::compress), ..self }
    }
}
