//! One call of a procedure.

use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use http::header::SET_COOKIE;
use http::request::Parts;
use http::{Extensions, HeaderMap, Method};
use netscript_core::contract::Call;
use netscript_core::wire::{Payload, Protocol, RawInput, rpc};
use tracing::Instrument;

use super::{Exchange, Service, events, sse};
use crate::Response;
use crate::body_limit::BodyLimit;
use crate::routing::Found;

impl Service {
    pub(super) async fn serve_call(
        self: &Arc<Self>,
        found: Found,
        head: &mut Parts,
        body: Body,
        limit: BodyLimit,
        exchange: &Exchange,
    ) -> Response {
        let Found { protocol, route_start, .. } = found;
        let procedure = self.routes.procedures[found].endpoint.procedure();
        if let Some(refusal) = self.refuse_method(found, &head.method) {
            return refusal.map(Body::from);
        }
        let body = match head.method {
            Method::GET => None,
            _ => match limit.read(body).await {
                Ok(bytes) => Some(bytes),
                Err(cut) => return cut.response(),
            },
        };
        if procedure.method() != Method::GET
            && let Err(refusal) = self.start_write(exchange)
        {
            return refusal.response();
        }
        if protocol == Protocol::Rpc {
            self.routes.procedures.note_rpc_call(head.uri.path());
        }
        let input = RawInput::new(protocol, take(&mut head.uri), route_start, body);
        let (headers, extensions) = (take(&mut head.headers), take(&mut head.extensions));
        let response = self.call(found, input, headers, extensions, exchange).await;
        match response.into_parts() {
            (head, Payload::Value(bytes) | Payload::Binary(bytes)) => {
                Response::from_parts(head, bytes.into())
            }
            (head, Payload::Stream(items)) => {
                sse::response(head, protocol, events::supervise(self, procedure, items))
            }
        }
    }

    /// The answer to an RPC request whose method may not call its procedure.
    pub(super) fn refuse_method(
        &self,
        found: Found,
        method: &Method,
    ) -> Option<http::Response<bytes::Bytes>> {
        let procedure = self.routes.procedures[found].endpoint.procedure();
        if found.protocol != Protocol::Rpc
            || (rpc::methods_for(procedure).contains(method) && method != Method::HEAD)
        {
            return None;
        }
        let error = crate::Error::new("METHOD_NOT_SUPPORTED");
        self.procedure_log.failed(procedure, &error, Instant::now());
        Some(Protocol::Rpc.failure(&error))
    }

    /// Runs an admitted call, be it a request or an item of a batch.
    pub(super) async fn call(
        &self,
        found: Found,
        input: RawInput,
        headers: HeaderMap,
        extensions: Extensions,
        exchange: &Exchange,
    ) -> http::Response<Payload> {
        let endpoint = &self.routes.procedures[found].endpoint;
        let (procedure, log, started) = (endpoint.procedure(), &self.procedure_log, Instant::now());
        log.started(procedure, || endpoint.preview(&input, &headers));
        let trace = exchange.trace.call(procedure, || endpoint.preview(&input, &headers));
        let call = Call {
            procedure: Arc::clone(procedure),
            headers,
            request_id: exchange.request_id.0.clone(),
            principal: exchange.admission.principal.clone(),
            peer: exchange.peer,
            trace_context: self.trace_context,
            span_headers: crate::telemetry::current_trace_headers,
        };
        let (outcome, set_by_handler) =
            endpoint.call(call, extensions, input).instrument(trace.span()).await;
        trace.end(outcome.as_ref().err());
        match &outcome {
            Ok(_) => log.completed(procedure, started),
            Err(error) => log.failed(procedure, error, started),
        }
        let mut response =
            outcome.unwrap_or_else(|error| found.protocol.failure(&error).map(Payload::Value));
        for (name, value) in set_by_handler.iter().flatten() {
            if name == SET_COOKIE {
                response.headers_mut().append(name, value.clone());
            } else {
                response.headers_mut().insert(name, value.clone());
            }
        }
        response
    }
}
