//! The body of an event stream.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use netscript_contract::wire::{Protocol, sse};
use tracing::{Instrument, Span};

use super::Service;
use crate::{Error, ProcedureInfo};

const KEEP_ALIVE: Duration = Duration::from_secs(5);

/// A procedure's events, up to its first error or the service's shutdown.
pub(super) fn of_procedure(
    service: &Arc<Service>,
    procedure: &Arc<ProcedureInfo>,
    protocol: Protocol,
    blocks: BoxStream<'static, Result<Bytes, Error>>,
) -> Body {
    let (service, procedure, started) =
        (Arc::clone(service), Arc::clone(procedure), Instant::now());
    let blocks = blocks.take_until(Box::pin(service.lifecycle.stopping()));
    let state = Some((blocks, service, procedure));
    kept_alive(stream::unfold(state, move |state| async move {
        let (mut blocks, service, procedure) = state?;
        let error = match blocks.next().await {
            Some(Ok(block)) => return Some((block, Some((blocks, service, procedure)))),
            Some(Err(error)) => {
                service.procedure_log.failed(&procedure, &error, started);
                error
            }
            // Clients take a plain end for success. After an error they can resume elsewhere.
            None => {
                blocks.take_result()?;
                Error::new("SERVICE_UNAVAILABLE").with_message("The service is shutting down")
            }
        };
        Some((sse::error(protocol, &error), None))
    }))
}

/// Opens with a comment, and sends another after each silence. Writing one is also how a client
/// that has vanished is noticed.
pub(super) fn kept_alive(blocks: impl Stream<Item = Bytes> + Send + 'static) -> Body {
    let span = Span::current();
    let blocks = stream::unfold(blocks.boxed(), move |mut blocks| {
        let next = async move {
            let block = tokio::time::timeout(KEEP_ALIVE, blocks.next()).await;
            Some((block.unwrap_or(Some(sse::COMMENT))?, blocks))
        };
        next.instrument(span.clone())
    });
    Body::from_stream(stream::iter([sse::COMMENT]).chain(blocks).map(Ok::<_, Infallible>))
}
