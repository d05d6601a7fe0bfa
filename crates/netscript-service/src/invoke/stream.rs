//! The end of an event stream.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use netscript_core::wire::StreamItem;

use super::Invoker;
use crate::{Error, ProcedureInfo};

type Items = BoxStream<'static, Result<StreamItem, Error>>;

impl Invoker {
    /// A procedure's events, up to its first error or the service's shutdown.
    pub(super) fn supervise(
        self: &Arc<Self>,
        procedure: &Arc<ProcedureInfo>,
        items: Items,
    ) -> Items {
        let items = items.take_until(Box::pin(self.lifecycle.stopping()));
        let (state, started) =
            (Some((items, Arc::clone(self), Arc::clone(procedure))), Instant::now());
        let items = stream::unfold(state, move |state| async move {
            let (mut items, invoker, procedure) = state?;
            let error = match items.next().await {
                Some(Ok(item)) => return Some((Ok(item), Some((items, invoker, procedure)))),
                Some(Err(error)) => {
                    invoker.procedure_log.failed(&procedure, &error, started);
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
}
