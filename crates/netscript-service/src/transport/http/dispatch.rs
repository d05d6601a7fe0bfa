//! The end of the pipeline: the matched route.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{HeaderValue, Method};
use netscript_core::wire::{Payload, Protocol};
use tracing::Span;

use super::docs::{Docs, nested_prefix};
use super::etag::Cached;
use super::files::{self, RangeRequest};
use super::take;
use crate::invoke::{Call, Exchange, Invoker, Write};
use crate::observe::telemetry::{self, RequestTrace};
use crate::routing::{Found, Route, Target};
use crate::support::Budget;
use crate::support::refusal::Refusal;
use crate::transport::claims::IdentityHeaders;
use crate::transport::socket::{self, Sockets};
use crate::transport::{batch, sse, version};
use crate::{Request, Response};

/// Takes a request's `Accept-Encoding`, and gives the work of compressing its answer, if it has any.
pub(crate) type Compress =
    for<'a> fn(Option<HeaderValue>, &'a mut Response, &'a Arc<Budget>) -> Option<BoxFuture<'a, ()>>;

/// What every segment of a pipeline shares.
pub(crate) struct Service {
    pub(crate) name: String,
    pub(crate) base_path: Option<String>,
    pub(crate) docs: Docs,
    pub(crate) has_etags: bool,
    pub(crate) compress: Option<Compress>,
    #[cfg(feature = "mcp")]
    pub(crate) mcp: Option<crate::transport::mcp::Mcp>,
    pub(crate) invoker: Arc<Invoker>,
    pub(crate) identity: IdentityHeaders,
    pub(crate) sockets: Option<Arc<Sockets>>,
}

impl Service {
    /// Makes a call of a request from outside, and gives the span to run it in.
    #[inline]
    pub(in crate::transport) fn open(
        &self,
        head: Parts,
        route: Route,
        peer: Option<SocketAddr>,
        write: Option<Arc<Write>>,
    ) -> (Call, Span) {
        let Invoker { routes, procedure_log, .. } = &*self.invoker;
        let mut exchange = Exchange::new(&head.headers, peer, write);
        let span = telemetry::request_span(exchange.request_id.as_str());
        let service = (&*self.name, &procedure_log.redactor);
        exchange.trace = RequestTrace::start(&span, service, routes, &route, &head, peer);
        (Call { head, credentials: None, route, exchange }, span)
    }

    pub(super) async fn dispatch(self: &Arc<Self>, call: &mut Call, body: Body) -> Response {
        if let Some(refusal) = version::refuse_batch(&self.invoker, call) {
            let counted = Box::pin(self.invoker.count_early(call, usize::MAX)).await;
            return counted.map_or_else(|over| over.response(), |()| refusal);
        }
        // The rarer futures are boxed, so that their size does not weigh on a plain call.
        let outcome = match call.route.target {
            Target::Procedure(found) => self.serve_procedure(found, call, body).await,
            Target::Batch(mount) => Ok(Box::pin(batch::serve(self, mount, call, body)).await),
            #[cfg(feature = "mcp")]
            Target::Mcp => Ok(Box::pin(crate::transport::mcp::serve(self, call, body)).await),
            _ => Box::pin(self.serve_other(call, body)).await,
        };
        let response = outcome.unwrap_or_else(|refusal| self.refuse(call, &refusal));
        match call.route.target {
            Target::Procedure(Found { protocol: Protocol::Rpc, .. }) | Target::Batch(_) => {
                version::vary(response)
            }
            _ => response,
        }
    }

    pub(super) fn refuse(&self, call: &Call, refusal: &Refusal) -> Response {
        let procedures = &self.invoker.routes.procedures;
        match call.route.target {
            Target::Batch(_) => batch::refuse(&self.invoker, refusal),
            Target::Procedure(found) if found.protocol == Protocol::Rpc => refusal.rpc_response(),
            Target::Nothing if procedures.rpc_mount_of(call.route.uri.path()).is_some() => {
                refusal.rpc_response()
            }
            _ => refusal.response(),
        }
    }

    async fn serve_procedure(
        &self,
        found: Found,
        call: &mut Call,
        body: Body,
    ) -> Result<Response, Box<Refusal>> {
        let budget = &self.invoker.body_limit.budget;
        let is_tagged =
            self.has_etags && self.invoker.routes.method_for_guards(&call.route) == Method::GET;
        let cached = is_tagged.then(|| Cached::of(&call.head.headers));
        let may_be_partial = found.protocol == Protocol::Rest && call.route.method == Method::GET;
        let range = may_be_partial.then(|| RangeRequest::of(&call.head.headers)).flatten();
        let admitted = self.invoker.invoke(found, call, body).await?;
        let mut reply = admitted.run().await?;
        if let Some(cached) = cached {
            cached.validate(&mut reply);
        }
        if let Some(range) = range {
            range.apply(&mut reply)?;
        }
        Ok(match reply.into_parts() {
            (head, Payload::Value(bytes) | Payload::Binary(bytes)) => {
                Response::from_parts(head, bytes.into())
            }
            (head, Payload::Download(download)) => files::response(head, *download, budget),
            (head, Payload::Stream(items)) => {
                sse::response(head, self.stream_failure(found.protocol, call), items, budget)
            }
        })
    }

    /// An upgrade, a raw route, the docs, or nothing.
    async fn serve_other(
        self: &Arc<Self>,
        call: &mut Call,
        body: Body,
    ) -> Result<Response, Box<Refusal>> {
        if let (Target::Socket, Some(sockets)) = (call.route.target, &self.sockets) {
            return socket::accept(self, sockets, call).await;
        }
        let Invoker { routes, body_limit, timeout, .. } = &*self.invoker;
        self.invoker.admit(call).await?;
        let Call { head, route, exchange, .. } = &mut *call;
        exchange.expose(&mut head.extensions);
        let handle = async |request: Request| match route.target {
            Target::Raw(index) => {
                if !route.is_get_or_head() {
                    self.invoker.start_write(exchange, timeout.is_some())?;
                }
                let answer = routes.raw[index].call(request);
                match *timeout {
                    None => Ok(answer.await),
                    Some(timeout) => Box::pin(tokio::time::timeout(timeout, answer))
                        .await
                        .map_err(|_| Refusal::timed_out(timeout)),
                }
            }
            Target::Document => {
                Ok(self.docs.respond(route.path(), self.base_path(&request.into_parts().0)))
            }
            _ => Err(match &routes.methods_at(route)[..] {
                [] => Refusal::not_found(&self.name, route.path()),
                allowed => Refusal::wrong_method(allowed),
            }),
        };
        let own_limit = match route.target {
            Target::Raw(index) => routes.raw[index].body_limit,
            _ => None,
        };
        body_limit.around(own_limit, Request::from_parts(take(head), body), handle).await
    }

    /// The prefix under which clients reach this service.
    pub(in crate::transport) fn base_path<'a>(&'a self, head: &'a Parts) -> &'a str {
        self.base_path.as_deref().or_else(|| nested_prefix(head)).unwrap_or_default()
    }
}
