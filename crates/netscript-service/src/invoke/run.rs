//! Running a call that has been admitted.

use std::cell::LazyCell;
use std::future::poll_fn;
use std::mem::take;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::Either;
use http::header::SET_COOKIE;
use http::{Extensions, Response};
use netscript_core::contract::Call as Context;
use netscript_core::wire::{Lease, Payload, RawInput};
use tokio::runtime::{Handle, RuntimeFlavor};
use tracing::Instrument;

use super::body::last_through;
use super::{Call, Invoker, detach};
use crate::Error;
use crate::observe::logging::Outcome;
use crate::observe::telemetry::{self, RequestTrace};
use crate::routing::Found;
use crate::support::Share;
use crate::support::refusal::{Failed, Refusal};

/// Reading an input of this weight keeps a thread busy for tens of milliseconds.
const HEAVY_BYTES: usize = 16 << 20;

type Replied = Result<Response<Payload>, Box<Refusal>>;

/// A call that nothing has refused. Only [`Invoker::invoke`] makes one.
#[must_use]
pub(crate) struct Admitted {
    invoker: Arc<Invoker>,
    found: Found,
    input: RawInput,
    weight: usize,
    context: Context,
    extensions: Extensions,
    trace: RequestTrace,
    share: Share,
    is_logged: bool,
    /// Whether it writes, and its transport's future would not outlive the client.
    needs_a_task: bool,
    /// Last, so that it is dropped after the input.
    spooled: Option<Box<Lease>>,
}

impl Admitted {
    #[inline]
    pub(super) fn new(
        invoker: &Arc<Invoker>,
        found: Found,
        input: RawInput,
        weight: usize,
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
            weight,
            context,
            extensions: take(&mut head.extensions),
            trace: exchange.trace.clone(),
            share: take(&mut exchange.share),
            is_logged: exchange.is_logged,
            needs_a_task: is_write && exchange.write.is_none(),
            spooled: None,
        }
    }

    #[inline]
    pub(super) fn with_files(mut self, spooled: Option<Box<Lease>>) -> Self {
        self.spooled = spooled;
        self
    }

    /// The reply, be it the output or an error. Dropping this cancels a read, and never a write.
    pub(crate) fn run(self) -> impl Future<Output = Replied> + Send + 'static {
        if !self.needs_a_task {
            return Either::Left(self.reply());
        }
        let invoker = Arc::clone(&self.invoker);
        let has_timeout = invoker.timeout_of(&self.context.procedure).is_some();
        let task = detach::apart(&invoker.lifecycle, Box::pin(self.reply()), has_timeout);
        Either::Right(async {
            task.await.unwrap_or_else(|| Err(Refusal::unavailable("The service is shutting down")))
        })
    }

    async fn reply(self) -> Replied {
        // First, so that it is dropped after all that can hold a file.
        let Self {
            spooled,
            invoker,
            found,
            input,
            weight,
            context,
            extensions,
            trace,
            share,
            is_logged,
            ..
        } = self;
        let endpoint = &invoker.routes.procedures[found].endpoint;
        let (procedure, log, started) =
            (endpoint.procedure(), &invoker.procedure_log, Instant::now());
        let expiry = context.principal.as_ref().and_then(|principal| principal.expires_at());
        // A call from a socket is on a spawned task, whose thread can hand its other work over.
        let is_heavy = weight > HEAVY_BYTES
            && context.peer.is_some()
            && Handle::try_current()
                .is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
        let trace = aside_if(is_heavy, || {
            let preview = LazyCell::new(|| endpoint.preview(&input, &context.headers));
            log.started(procedure, &preview);
            trace.call(procedure, &preview)
        });
        let (outcome, set_by_handler) = {
            let mut running =
                pin!(endpoint.call(context, extensions, input).instrument(trace.span()));
            let running = poll_fn(|task| aside_if(is_heavy, || running.as_mut().poll(task)));
            match invoker.timeout_of(procedure) {
                None => running.await,
                Some(timeout) => {
                    Box::pin(tokio::time::timeout(timeout, running)).await.unwrap_or_else(|_| {
                        let message = format!("The call did not finish within {timeout:?}");
                        (Err(Error::new("GATEWAY_TIMEOUT").with_message(message)), None)
                    })
                }
            }
        };
        drop(share);
        trace.end(outcome.as_ref().err());
        let mut reply = match outcome {
            Ok(reply) => {
                log.completed(procedure, started);
                reply.map(|payload| match payload {
                    Payload::Stream(items) => {
                        Payload::Stream(invoker.supervise(procedure, expiry, items))
                    }
                    whole => whole,
                })
            }
            Err(error) => {
                log.failed(procedure, &error, started, is_logged);
                let mut reply = found.protocol.failure(&error).map(Payload::Value);
                reply.extensions_mut().insert(Outcome {
                    procedure: Arc::clone(procedure),
                    code: Some(error.code().into()),
                });
                if invoker.error_mapper.is_some() {
                    reply.extensions_mut().insert(Failed(Arc::new(error)));
                }
                reply
            }
        };
        for (name, value) in set_by_handler.iter().flatten() {
            if name == SET_COOKIE {
                reply.headers_mut().append(name, value.clone());
            } else {
                reply.headers_mut().insert(name, value.clone());
            }
        }
        let reply = invoker.hold_answer(found, weight, reply)?;
        Ok(match spooled {
            Some(spooled) => reply.map(|payload| last_through(*spooled, payload)),
            None => reply,
        })
    }
}

/// Keeps heavy work from holding up the other calls of its thread, probes among them.
#[inline]
fn aside_if<T>(is_heavy: bool, work: impl FnOnce() -> T) -> T {
    if is_heavy { tokio::task::block_in_place(work) } else { work() }
}
