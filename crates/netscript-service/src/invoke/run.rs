//! Running a call that has been admitted.

use std::cell::LazyCell;
use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::Either;
use http::header::SET_COOKIE;
use http::{Extensions, Response};
use netscript_core::contract::Call as Context;
use netscript_core::wire::{Payload, RawInput};
use tracing::Instrument;

use super::{Call, Invoker};
use crate::observe::telemetry::{self, RequestTrace};
use crate::routing::Found;
use crate::support::refusal::Refusal;

/// A call that nothing has refused. Only [`Invoker::invoke`] makes one.
#[must_use]
pub(crate) struct Admitted {
    invoker: Arc<Invoker>,
    found: Found,
    input: RawInput,
    context: Context,
    extensions: Extensions,
    trace: RequestTrace,
    /// Whether it writes, and its transport's future would not outlive the client.
    needs_a_task: bool,
}

impl Admitted {
    #[inline]
    pub(super) fn new(
        invoker: &Arc<Invoker>,
        found: Found,
        input: RawInput,
        is_write: bool,
        call: &mut Call,
    ) -> Self {
        let Call { head, exchange, .. } = call;
        let context = Context {
            procedure: Arc::clone(invoker.routes.procedures[found].endpoint.procedure()),
            headers: take(&mut head.headers),
            request_id: exchange.request_id.0.clone(),
            principal: exchange.admission.principal.clone(),
            peer: exchange.peer,
            trace_context: invoker.trace_context,
            span_headers: telemetry::current_trace_headers,
        };
        Self {
            invoker: Arc::clone(invoker),
            found,
            input,
            context,
            extensions: take(&mut head.extensions),
            trace: exchange.trace.clone(),
            needs_a_task: is_write && exchange.write.is_none(),
        }
    }

    /// The reply, be it the output or an error. Dropping this cancels a read, and never a write.
    pub(crate) fn run(self) -> impl Future<Output = Response<Payload>> + Send + 'static {
        if !self.needs_a_task {
            return Either::Left(self.reply());
        }
        let lifecycle = Arc::clone(&self.invoker.lifecycle);
        let task = lifecycle.spawn_write(Box::pin(self.reply()).in_current_span());
        let cut_off = || Refusal::unavailable("The service is shutting down").in_envelope();
        Either::Right(async move {
            task.await.ok().flatten().unwrap_or_else(|| cut_off().map(Payload::Value))
        })
    }

    async fn reply(self) -> Response<Payload> {
        let Self { invoker, found, input, context, extensions, trace, .. } = self;
        let endpoint = &invoker.routes.procedures[found].endpoint;
        let (procedure, log, started) =
            (endpoint.procedure(), &invoker.procedure_log, Instant::now());
        let trace = {
            let preview = LazyCell::new(|| endpoint.preview(&input, &context.headers));
            log.started(procedure, &preview);
            trace.call(procedure, &preview)
        };
        let (outcome, set_by_handler) =
            endpoint.call(context, extensions, input).instrument(trace.span()).await;
        trace.end(outcome.as_ref().err());
        let mut reply = match outcome {
            Ok(reply) => {
                log.completed(procedure, started);
                reply.map(|payload| match payload {
                    Payload::Stream(items) => Payload::Stream(invoker.supervise(procedure, items)),
                    whole => whole,
                })
            }
            Err(error) => {
                log.failed(procedure, &error, started);
                found.protocol.failure(&error).map(Payload::Value)
            }
        };
        for (name, value) in set_by_handler.iter().flatten() {
            if name == SET_COOKIE {
                reply.headers_mut().append(name, value.clone());
            } else {
                reply.headers_mut().insert(name, value.clone());
            }
        }
        reply
    }
}
