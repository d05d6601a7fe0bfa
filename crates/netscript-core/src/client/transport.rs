use std::fmt;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use http::{Request, Response};

use super::TransportError;
use crate::ProcedureInfo;

/// How large a response, or one event of a stream, may be unless the transport says otherwise.
pub const DEFAULT_MAX_RESPONSE_BYTES: usize = 16 << 20;

/// Carries requests to a service. Clones should be cheap.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot carry a client's calls",
    note = "use an `HttpTransport` (feature `client`) or a `ServiceApp`, by value"
)]
pub trait Transport: Clone + Send + Sync + 'static {
    /// Sends `request`, whose URI is a path and a query, and gives the response whatever its
    /// status. `procedure` tells whether the call needs a credential and whether it may be
    /// repeated. Fails only if there is no response.
    fn send(
        &self,
        procedure: &ProcedureInfo,
        request: Request<Bytes>,
    ) -> impl Future<Output = Result<Response<Body>, TransportError>> + Send;

    /// How large a response, or one event of a stream, may be.
    fn max_response_bytes(&self) -> usize {
        DEFAULT_MAX_RESPONSE_BYTES
    }
}

/// The body of a response, which may still be arriving.
pub struct Body(pub(super) BoxStream<'static, Result<Bytes, TransportError>>);

impl Body {
    /// A body that comes in chunks.
    pub fn from_stream(
        chunks: impl Stream<Item = Result<Bytes, TransportError>> + Send + 'static,
    ) -> Self {
        Self(chunks.boxed())
    }

    /// Waits for all of it, and stops as soon as that is more than `max_bytes`. Fails in that case,
    /// or if the body breaks off.
    pub async fn collect(mut self, max_bytes: usize) -> Result<Bytes, TransportError> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.0.next().await.transpose()? {
            if chunk.len() > max_bytes - whole.len() {
                return Err(TransportError::too_large("The response", max_bytes));
            }
            match whole.is_empty() {
                // Takes over the chunk's buffer where it can.
                true => whole = chunk.into(),
                false => whole.extend_from_slice(&chunk),
            }
        }
        Ok(whole.into())
    }
}

impl From<Bytes> for Body {
    fn from(whole: Bytes) -> Self {
        Self::from_stream(stream::iter([Ok(whole)]))
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
