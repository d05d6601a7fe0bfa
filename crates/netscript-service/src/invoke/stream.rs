//! The end of an event stream.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use netscript_core::wire::StreamItem;

use super::Invoker;
use crate::{Date, Error, ProcedureInfo};

type Items = BoxStream<'static, Result<StreamItem, Error>>;

impl Invoker {
    /// A procedure's events, up to its first error, the service's shutdown or the `expiry` of
    /// its caller's credential.
    pub(super) fn supervise(
        self: &Arc<Self>,
        procedure: &Arc<ProcedureInfo>,
        expiry: Option<Date>,
        items: Items,
    ) -> Items {
        let stopping = self.lifecycle.stopping();
        let items = items.take_until(Box::pin(async move {
            let left = expiry.map(|at| (at.as_millis() - Date::now().as_millis()).try_into().unwrap_or(0));
            tokio::select! {
                () = stopping => Error::new("SERVICE_UNAVAILABLE").with_message("The service is shutting down"),
                () = async { tokio::time::sleep(Duration::from_millis(left.unwrap_or(0))).await }, if left.is_some() => {
                    Error::unauthorized("expired-credential")
                }
            }
        }));
        let (state, started) =
            (Some((items, Arc::clone(self), Arc::clone(procedure))), Instant::now());
        let items = stream::unfold(state, move |state| async move {
            let (mut items, invoker, procedure) = state?;
            let error = match items.next().await {
                Some(Ok(item)) => return Some((Ok(item), Some((items, invoker, procedure)))),
                Some(Err(error)) => {
                    invoker.procedure_log.failed(&procedure, &error, started, false);
                    error
                }
                // Clients take a plain end for success. After an error they can resume elsewhere.
                None => items.take_result()?,
            };
            Some((Err(error), None))
        });
        items.boxed()
    }
}
