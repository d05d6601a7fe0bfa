use bytes::Bytes;
use futures_util::TryStreamExt;
use http::{Request, Response};

use crate::{ProcedureInfo, ServiceApp};
use netscript_core::client::{Body, Transport, TransportError, TransportErrorKind};

/// Runs each call through the whole pipeline, guards included, with no socket, timeout or retry.
impl Transport for ServiceApp {
    async fn send(
        &self,
        _: &ProcedureInfo,
        request: Request<Bytes>,
    ) -> Result<Response<Body>, TransportError> {
        let broken = |error| {
            TransportError::new(
                TransportErrorKind::Connection,
                format!("The body broke off: {error}"),
            )
        };
        let response = self.fetch(request).await;
        Ok(response.map(|body| Body::from_stream(body.into_data_stream().map_err(broken))))
    }
}
