//! The end of an event stream.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use netscript_core::wire::StreamItem;

use super::Service;
use crate::{Error, ProcedureInfo};

type Items = BoxStream<'static, Result<StreamItem, Error>>;

/// A procedure's events, up to its first error or the service's shutdown.
pub(super) fn supervise(
    service: &Arc<Service>,
    procedure: &Arc<ProcedureInfo>,
    items: Items,
) -> Items {
    let items = items.take_until(Box::pin(service.lifecycle.stopping()));
    let (state, started) =
        (Some((items, Arc::clone(service), Arc::clone(procedure))), Instant::now());
    let items = stream::unfold(state, move |state| async move {
        let (mut items, service, procedure) = state?;
        let error = match items.next().await {
            Some(Ok(item)) => return Some((Ok(item), Some((items, service, procedure)))),
            Some(Err(error)) => {
                service.procedure_log.failed(&procedure, &error, started);
                error
            }
            // Clients take a plain end for success. After an error they can resume elsewhere.
            None => {
                items.take_result()?;
                Error::new("SERVICE_UNAVAILABLE").with_message("The service is shutting down")
            }
        };
        Some((Err(error), None))
    });
    items.boxed()
}
