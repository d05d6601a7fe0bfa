use std::convert::Infallible;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use bytes::Bytes;
use http_body_util::BodyExt;

use super::http::{ResponseFuture, Segment};
use crate::invoke::RequestId;
use crate::operations::lifecycle::Lifecycle;
use crate::support::refusal::Refusal;
use crate::support::{Budget, peer_of};
use crate::{BoxError, Request, Response, ShutdownReason, ShutdownReport, StartError};

/// A built service that listens on no port: a tower service to mount or to test. Clones are cheap.
///
/// ```
/// # use netscript_service::{http, prelude::*};
/// # #[tokio::main] async fn main() -> Result<(), BoxError> {
/// let app = create_service(Router::new(), "demo").with_health().build()?;
/// let response = app.request(http::Request::get("/health/live").body("")?).await?;
/// assert_eq!(response.body(), r#"{"status":"ok"}"#);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ServiceApp {
    pipeline: Arc<Segment>,
    peer: Option<SocketAddr>,
}

impl ServiceApp {
    pub(crate) const fn new(pipeline: Arc<Segment>) -> Self {
        Self { pipeline, peer: None }
    }

    /// The same app, to which requests come from `peer`. Without one, it reads axum's
    /// `ConnectInfo<SocketAddr>`.
    #[must_use]
    pub fn with_peer(&self, peer: SocketAddr) -> Self {
        Self { pipeline: Arc::clone(&self.pipeline), peer: Some(peer) }
    }

    /// Answers a request in memory. The body can still be streaming.
    pub async fn fetch(&self, request: http::Request<impl Into<Body>>) -> Response {
        let Ok(response) = self.handle_for_a_host(request.map(Into::into)).await;
        response
    }

    /// Answers a request in memory, and waits for the whole body. Fails only if that breaks off.
    pub async fn request(
        &self,
        request: http::Request<impl Into<Body>>,
    ) -> Result<http::Response<Bytes>, BoxError> {
        let (head, body) = self.fetch(request).await.into_parts();
        Ok(http::Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    /// Runs the startup hooks, for a host that owns the listener. Fails if one does, after it has
    /// run the shutdown hooks.
    pub async fn start(&self) -> Result<(), StartError> {
        self.lifecycle().start().await
    }

    /// Ends event streams, awaits requests and abandoned writes, and runs the shutdown hooks,
    /// for a host that owns the listener. It happens once; every caller gets the same report.
    pub async fn shutdown(&self) -> ShutdownReport {
        self.lifecycle().shut_down(ShutdownReason::Manual).await
    }

    pub(crate) fn handle(&self, request: Request) -> ResponseFuture {
        let peer = self.peer.or_else(|| peer_of(request.extensions()));
        self.pipeline.begin(request, peer)
    }

    /// The answer to a request that is not even let into the pipeline.
    pub(crate) fn turn_away(&self, request: Request, refusal: &Refusal) -> Response {
        let (service, mut response) = (&self.pipeline.service, refusal.response());
        if service.invoker.error_mapper.is_some() {
            let (mut head, _) = request.into_parts();
            let route = service.invoker.routes.find(&mut head);
            service.map_failure(&route, &RequestId::of(&head.headers), &mut response);
        }
        response
    }

    fn handle_for_a_host(&self, request: Request) -> ResponseFuture {
        let mut response = self.handle(request);
        response.in_flight = Some(self.lifecycle().request_in_flight());
        response
    }

    pub(crate) fn budget(&self) -> &Arc<Budget> {
        &self.pipeline.service.invoker.body_limit.budget
    }

    pub(crate) fn lifecycle(&self) -> &Arc<Lifecycle> {
        &self.pipeline.service.invoker.lifecycle
    }
}

impl<B> tower::Service<http::Request<B>> for ServiceApp
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> ResponseFuture {
        self.handle_for_a_host(request.map(Body::new))
    }
}

impl fmt::Debug for ServiceApp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ServiceApp").field(&self.pipeline.service.name).finish()
    }
}
