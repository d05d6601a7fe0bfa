use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, ORIGIN};
use http::{HeaderValue, Method, StatusCode};
use http_body::Body as _;
use tracing::Span;

use super::layer::{Crossing, Layered};
use super::{ResponseFuture, Service, Stage};
use crate::invoke::{Call, Exchange, Write};
use crate::routing::Target;
use crate::support::refusal::Refusal;
use crate::support::unwind::caught;
use crate::{Request, Response};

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
        let invoker = &self.service.invoker;
        let may_write = self.next.is_some() || request.method() != Method::GET;
        let write = may_write.then(|| Write::new(&invoker.lifecycle));
        let (mut head, body) = request.into_parts();
        let route = invoker.routes.find(&mut head);
        let (call, span) = self.service.open(head, route, peer, write.clone());
        ResponseFuture::new(Box::pin(Arc::clone(self).run(call, body, None)), span, write)
    }

    /// Takes a request from the layer before.
    pub(super) fn resume(
        self: &Arc<Self>,
        request: Request,
        exchange: Exchange,
        crossing: Arc<Crossing>,
    ) -> ResponseFuture {
        let (mut head, body) = request.into_parts();
        let (route, write) = (self.service.invoker.routes.find(&mut head), exchange.write.clone());
        let call = Call { head, credentials: None, route, exchange };
        let running = Box::pin(Arc::clone(self).run(call, body, Some(crossing)));
        ResponseFuture::new(running, Span::current(), write)
    }

    #[expect(
        clippy::manual_async_fn,
        reason = "an `async fn` keeps its arguments twice, and these are large"
    )]
    fn run(
        self: Arc<Self>,
        mut call: Call,
        body: Body,
        crossing: Option<Arc<Crossing>>,
    ) -> impl Future<Output = Response> {
        async move {
            let (started, origin) = (Instant::now(), call.head.headers.get(ORIGIN).cloned());
            // Only the outermost segment compresses, so that every layer sees plain answers.
            let compress = self.service.compress.filter(|_| crossing.is_none());
            let accepted = compress.and_then(|_| self.accepted_encodings(&call));
            let mut passed = 0;
            let outcome = {
                let inwards = pin!(async {
                    // Ahead of any layer, which could make an identity of them.
                    if let (Target::Socket, Some(sockets)) =
                        (call.route.target, &self.service.sockets)
                    {
                        sockets.drop_ambient_credentials(&mut call.head, &self.service.identity);
                    }
                    for stage in &self.stages {
                        if let Some(response) = stage.before(&self.service, &mut call).await {
                            return Ok(response);
                        }
                        passed += 1;
                    }
                    match &self.next {
                        Some(layer) => {
                            self.service
                                .invoker
                                .routes
                                .expose(&call.route, &mut call.head.extensions);
                            Box::pin(layer.call(&mut call, body)).await
                        }
                        None => Ok(self.service.dispatch(&mut call, body).await),
                    }
                });
                caught(inwards).await
            };
            let mut response = outcome.unwrap_or_else(|cause| Refusal::internal(cause).response());
            self.service.map_failure(&call.route, &call.exchange.request_id, &mut response);
            let budget = &self.service.invoker.body_limit.budget;
            if let Some(compressing) = compress.and_then(|it| it(accepted, &mut response, budget)) {
                compressing.await;
            }
            call.exchange.decorate(&mut response);
            for stage in self.stages[..passed].iter().rev() {
                stage.after(&call, started, origin.as_ref(), &mut response);
            }
            match crossing {
                Some(crossing) => crossing.report(&call.exchange),
                None => self.finish(&call, &mut response),
            }
            response
        }
    }

    /// None for a page that borrows the user's cookie. It cannot read the answer, but the
    /// compressed size would tell it whether its guess matches a secret in there.
    fn accepted_encodings(&self, Call { head, route, .. }: &Call) -> Option<HeaderValue> {
        let guard = self.service.invoker.guard.as_ref();
        let is_borrowed = guard.is_some_and(|it| it.sources.is_borrowed(route, &head.headers));
        head.headers.get(ACCEPT_ENCODING).filter(|_| !is_borrowed).cloned()
    }

    fn finish(&self, call: &Call, response: &mut Response) {
        call.exchange.trace.end(response.status());
        if call.route.method == Method::HEAD {
            let length = std::mem::take(response.body_mut()).size_hint().exact();
            if let Some(length) = length.filter(|length| *length > 0) {
                response.headers_mut().insert(CONTENT_LENGTH, length.into());
            }
        }
        // A client that is told sends its next request elsewhere, instead of racing the close.
        // Told any sooner, it could connect again just as the port closes, and be reset.
        if self.service.invoker.lifecycle.is_port_closed()
            && response.status() != StatusCode::SWITCHING_PROTOCOLS
        {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
    }
}
