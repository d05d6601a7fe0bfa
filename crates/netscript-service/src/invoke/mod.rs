//! The one path of a call, whichever transport carried it.
//!
//! ```text
//! address quotas -> authenticate -> declared access -> principal quotas -> admit the body
//!    -> input quotas -> middleware -> context -> decode, validate -> handler -> reply
//! ```
//!
//! A transport makes a [`Call`], gives it to [`Invoker::invoke`], runs what that admits, and frames
//! the reply or the refusal. It then lets the call [`decorate`](Exchange::decorate) its answer.

mod body;
mod bundle;
mod capacity;
mod detach;
mod exchange;
mod log;
mod run;
#[cfg(feature = "mcp")]
mod sender;
mod stream;

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::request::Parts;
use http::{HeaderMap, Method};
use netscript_core::contract::AnyErrorMapper;
use netscript_core::wire::{Protocol, RawInput, rpc};

pub(crate) use body::{BodyLimit, Uploads};
pub(crate) use bundle::ANONYMOUS_BYTES;
pub(crate) use detach::{Outliving, Write};
pub(crate) use exchange::Exchange;
pub use exchange::RequestId;
pub(crate) use run::Admitted;

use self::body::Received;
use crate::ProcedureInfo;
use crate::auth::Guard;
use crate::observe::logging::ProcedureLog;
use crate::operations::lifecycle::Lifecycle;
use crate::rate_limit::Quotas;
use crate::routing::{Found, Route, Routes};
use crate::support::refusal::Refusal;

/// All that a built service knows about calls.
pub(crate) struct Invoker {
    pub(crate) routes: Routes,
    pub(crate) quotas: Quotas,
    pub(crate) guard: Option<Guard>,
    pub(crate) body_limit: BodyLimit,
    pub(crate) uploads: Uploads,
    /// For the procedures that have none of their own.
    pub(crate) timeout: Option<Duration>,
    pub(crate) trace_context: bool,
    pub(crate) procedure_log: ProcedureLog,
    pub(crate) error_mapper: Option<AnyErrorMapper>,
    pub(crate) lifecycle: Arc<Lifecycle>,
}

/// Who asks for what.
pub(crate) struct Call {
    /// What quota keys and the handler see.
    pub(crate) head: Parts,
    /// What authenticators see instead, if the call could claim headers that nothing vouches for.
    pub(crate) credentials: Option<Arc<HeaderMap>>,
    pub(crate) route: Route,
    pub(crate) exchange: Exchange,
}

impl Invoker {
    /// Takes the call of a procedure through all that can refuse it.
    ///
    /// Running it is left to the transport, which may have to send a head first.
    pub(crate) async fn invoke(
        self: &Arc<Self>,
        found: Found,
        call: &mut Call,
        body: Body,
    ) -> Result<Admitted, Box<Refusal>> {
        self.admit(call).await?;
        let Call { head, route, exchange, .. } = call;
        let endpoint = &self.routes.procedures[found].endpoint;
        let procedure = endpoint.procedure();
        if found.protocol == Protocol::Rpc {
            let allowed = rpc::methods_for(procedure);
            if !allowed.contains(&route.method) {
                return Err(Refusal::wrong_method(allowed));
            }
            self.routes.procedures.note_rpc_call(route.uri.path());
        }

        let max_bytes = procedure.body_limit().unwrap_or(self.body_limit.max_bytes);
        let (limit, headers, share) = (&self.body_limit, &head.headers, &mut exchange.share);
        let received = match Uploads::are_for(endpoint, max_bytes) && !route.has_input_in_url {
            true => Box::pin(self.uploads.read(limit, max_bytes, headers, body, share)).await?,
            false => Received::Whole(limit.read(max_bytes, headers, body, share).await?),
        };
        let mut input_of =
            |body| RawInput::new(found.protocol, take(&mut head.uri), found.route_start, body);
        // In this order, so that the input is dropped before its temporary file.
        let (spooled, weight, mut input) = match received {
            Received::Whole(body) => {
                let weight = endpoint.weigh(headers, &body, |it| limit.budget.can_spare(it));
                (None, weight, input_of((!route.has_input_in_url).then_some(body)))
            }
            Received::Parts(upload, spooled) => {
                (Some(spooled), endpoint.weigh_upload(&upload), input_of(None).with_upload(upload))
            }
        };
        self.reserve(found, weight, share)?;
        if self.quotas.needs_input(route) {
            let counting = self.quotas.count_input(
                route,
                endpoint.decode_ahead(&mut input, &head.headers),
                &mut exchange.tally,
            );
            Box::pin(counting).await?;
        }

        let is_write = procedure.method() != Method::GET;
        if is_write {
            self.start_write(exchange, self.timeout_of(procedure).is_some())?;
        }
        Ok(Admitted::new(self, found, input, weight, is_write, call).with_files(spooled))
    }

    /// The quotas and the guards, which also stand before what is no procedure.
    pub(crate) async fn admit(&self, call: &mut Call) -> Result<(), Box<Refusal>> {
        self.count_early(call, usize::MAX).await?;
        let Call { head, credentials, route, exchange } = call;
        if let Some(guard) = &self.guard {
            let credentials = credentials.as_deref().unwrap_or(&head.headers);
            guard.admit(&self.routes, route, credentials, &mut exchange.admission).await?;
        }
        if self.quotas.needs_principal() {
            let principal = exchange.admission.principal.as_ref();
            let counting = self.quotas.count_principal(
                route,
                head,
                exchange.peer,
                principal,
                &mut exchange.tally,
            );
            Box::pin(counting).await?;
        }
        Ok(())
    }

    /// Lets the first `until` address quotas count a call. A transport can ask for that ahead of
    /// [`admit`](Self::admit), to shield a stage of its own; no quota counts a call twice.
    pub(crate) fn count_early(
        &self,
        call: &mut Call,
        until: usize,
    ) -> impl Future<Output = Result<(), Box<Refusal>>> {
        let Call { head, route, exchange, .. } = call;
        if self.quotas.has_custom_key() {
            exchange.expose(&mut head.extensions);
        }
        self.quotas.count_early(until, route, head, exchange.peer, &mut exchange.tally)
    }

    fn timeout_of(&self, procedure: &ProcedureInfo) -> Option<Duration> {
        procedure.timeout().or(self.timeout)
    }
}
