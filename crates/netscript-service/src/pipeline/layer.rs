//! The application's tower layers between two segments.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::response::IntoResponse;
use bytes::Bytes;
use http::request::Parts;
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt};

use super::{Exchange, ResponseFuture, Segment};
use crate::app::peer_of;
use crate::{BoxError, Request, Response};

/// Any tower layer for HTTP services. It may change the body and error types; an error is a 500.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layer that a service can use",
    note = "it must be a `tower::Layer` whose service is `Clone + Send + Sync` and takes HTTP requests"
)]
pub trait Middleware: Send + 'static {
    #[doc(hidden)]
    fn wrap(&self, inner: InnerService) -> Layered;
}

#[diagnostic::do_not_recommend]
impl<L, S> Middleware for L
where
    L: Layer<InnerService, Service = S> + Send + 'static,
    S: Service<Request, Response: IntoResponse, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    fn wrap(&self, inner: InnerService) -> Layered {
        let service =
            self.layer(inner).map_response(IntoResponse::into_response).map_err(Into::into);
        Layered(BoxCloneSyncService::new(service))
    }
}

pub(crate) type BoxLayer = Box<dyn Middleware>;

/// A layer around the rest of the pipeline.
#[derive(Debug)]
#[allow(unreachable_pub)] // A hidden method of `Middleware` names it.
pub struct Layered(BoxCloneSyncService<Request, Response, BoxError>);

impl Layered {
    pub(super) async fn call(
        &self,
        mut head: Parts,
        body: Body,
        exchange: &mut Exchange,
    ) -> Result<Response, BoxError> {
        exchange.expose(&mut head.extensions);
        head.extensions.insert(exchange.clone());
        let mut service = self.0.clone();
        let ready = std::future::poll_fn(|task| service.poll_ready(task));
        ready.await?;
        let mut response = service.call(Request::from_parts(head, body)).await?;
        if let Some(inner) = response.extensions_mut().remove::<Exchange>() {
            exchange.admission = inner.admission;
        }
        Ok(response)
    }
}

/// The rest of the pipeline, as a [`Middleware`] wraps it.
#[derive(Clone)]
pub struct InnerService(pub(crate) Arc<Segment>);

impl<B> Service<http::Request<B>> for InnerService
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: http::Request<B>) -> ResponseFuture {
        let carried = request.extensions_mut().remove::<Exchange>();
        // A layer may have built a new request, or put the real client in place of a proxy.
        let lifecycle = Some(&self.0.service.lifecycle);
        let mut exchange =
            carried.unwrap_or_else(|| Exchange::new(request.headers(), None, lifecycle));
        exchange.peer = peer_of(request.extensions()).or(exchange.peer);
        self.0.enter(request.map(Body::new), exchange, false)
    }
}

impl fmt::Debug for InnerService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InnerService").finish_non_exhaustive()
    }
}
