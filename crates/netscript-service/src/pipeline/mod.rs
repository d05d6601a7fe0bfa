//! The path of a request: stages in call order, then guards and dispatch.
//!
//! Built-in stages run as a plain list. Each of the application's tower layers cuts that list, so
//! a pipeline is a chain of [`Segment`]s, and each segment matches the request afresh.

mod batch;
mod call;
mod detach;
mod dispatch;
mod events;
mod exchange;
mod layer;
mod sse;
mod stage;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use http::header::{CONNECTION, CONTENT_LENGTH, ORIGIN};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use http_body::Body as _;
use tracing::Span;

pub use detach::ResponseFuture;
use exchange::Exchange;
pub use exchange::RequestId;
pub(crate) use layer::{BoxLayer, Layered};
pub use layer::{InnerService, Middleware};
pub(crate) use stage::Stage;

use crate::auth::Guard;
use crate::body_limit::BodyLimit;
use crate::lifecycle::Lifecycle;
use crate::logging::ProcedureLog;
use crate::rate_limit::Limiter;
use crate::responses::Refusal;
use crate::routing::{Route, Routes};
use crate::telemetry::{self, RequestTrace};
use crate::unwind::caught;
use crate::{Request, Response};

/// What every segment of a pipeline shares.
pub(crate) struct Service {
    pub(crate) name: String,
    pub(crate) base_path: Option<String>,
    pub(crate) routes: Routes,
    pub(crate) limiters: Vec<Limiter>,
    pub(crate) guard: Option<Guard>,
    pub(crate) body_limit: BodyLimit,
    pub(crate) trace_context: bool,
    pub(crate) procedure_log: ProcedureLog,
    pub(crate) lifecycle: Arc<Lifecycle>,
}

/// Built-in stages, and then a layer or, at the end, dispatch.
pub(crate) struct Segment {
    pub(crate) service: Arc<Service>,
    pub(crate) stages: Vec<Stage>,
    pub(crate) next: Option<Layered>,
}

impl Segment {
    /// Takes a request from outside.
    pub(crate) fn begin(
        self: &Arc<Self>,
        request: Request,
        peer: Option<SocketAddr>,
    ) -> ResponseFuture {
        let may_write = self.next.is_some() || request.method() != Method::GET;
        let exchange =
            Exchange::new(request.headers(), peer, may_write.then_some(&self.service.lifecycle));
        self.enter(request, exchange, true)
    }

    fn enter(
        self: &Arc<Self>,
        request: Request,
        mut exchange: Exchange,
        is_first: bool,
    ) -> ResponseFuture {
        let (mut head, body) = request.into_parts();
        let route = self.service.routes.find(&mut head);
        let span = match is_first {
            true => telemetry::request_span(exchange.request_id.as_str()),
            false => Span::current(),
        };
        if is_first {
            exchange.trace =
                RequestTrace::start(&span, &self.service, &route, &head, exchange.peer);
        }
        let write = exchange.write.clone();
        let running = Box::pin(Arc::clone(self).run(head, body, route, exchange, is_first));
        ResponseFuture::new(running, span, write)
    }

    #[expect(
        clippy::manual_async_fn,
        reason = "an `async fn` keeps its arguments twice, and these are large"
    )]
    fn run(
        self: Arc<Self>,
        mut head: Parts,
        body: Body,
        route: Route,
        mut exchange: Exchange,
        is_first: bool,
    ) -> impl Future<Output = Response> {
        async move {
            let (started, origin) = (Instant::now(), head.headers.get(ORIGIN).cloned());
            let mut passed = 0;
            let outcome = {
                let inwards = pin!(async {
                    for stage in &self.stages {
                        let response =
                            stage.before(&self.service, &mut head, &route, &mut exchange);
                        if let Some(response) = response.await {
                            return Ok(response);
                        }
                        passed += 1;
                    }
                    match &self.next {
                        Some(layer) => {
                            Box::pin(layer.call(take(&mut head), body, &mut exchange)).await
                        }
                        None => {
                            Ok(self.service.dispatch(&mut head, body, &route, &mut exchange).await)
                        }
                    }
                });
                caught(inwards).await
            };
            let mut response = outcome.unwrap_or_else(|cause| Refusal::internal(cause).response());
            exchange.admission.decorate(response.headers_mut());
            for stage in self.stages[..passed].iter().rev() {
                stage.after(&route, &exchange, started, origin.as_ref(), &mut response);
            }
            if is_first {
                exchange.trace.end(response.status());
                self.finish(&route, &mut response);
            } else {
                response.extensions_mut().insert(exchange);
            }
            response
        }
    }

    fn finish(&self, route: &Route, response: &mut Response) {
        if route.method == Method::HEAD {
            let length = std::mem::take(response.body_mut()).size_hint().exact();
            if let Some(length) = length.filter(|length| *length > 0) {
                response.headers_mut().insert(CONTENT_LENGTH, length.into());
            }
        }
        // A client that is told sends its next request elsewhere, instead of racing the close.
        // Told any sooner, it could connect again just as the port closes, and be reset.
        if self.service.lifecycle.is_port_closed()
            && response.status() != StatusCode::SWITCHING_PROTOCOLS
        {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
    }
}

/// Takes a request's head from behind a reference, for what needs to own it.
fn take(head: &mut Parts) -> Parts {
    std::mem::replace(head, http::Request::new(()).into_parts().0)
}
