//! The application's tower layers between two segments.

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use axum::body::Body;
use axum::response::IntoResponse;
use bytes::Bytes;
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt};

use super::{ResponseFuture, Segment, take};
use crate::invoke::{Call, Exchange, Write};
use crate::support::peer_of;
use crate::{BoxError, Principal, Request, Response};

/// Any tower layer for HTTP services. It may change the body and error types; an error is a 500.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layer that a service can use",
    note = "it must be a `tower::Layer` whose service is `Clone + Send + Sync` and takes HTTP requests"
)]
pub trait Middleware: Wraps {}

#[diagnostic::do_not_recommend]
impl<L: Wraps> Middleware for L {}

/// The sealed part of [`Middleware`].
#[allow(unreachable_pub)]
pub trait Wraps: Send + 'static {
    fn wrap(&self, inner: InnerService) -> Layered;
}

impl<L, S> Wraps for L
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
#[allow(unreachable_pub)] // The sealed part of `Middleware` names it.
pub struct Layered(BoxCloneSyncService<Request, Response, BoxError>);

/// What passes a layer besides the request and the response, either of which the layer may replace.
pub(super) struct Crossing {
    inwards: Exchange,
    /// For the log of the stages before the layer.
    outwards: OnceLock<Principal>,
}

tokio::task_local! {
    /// A layer that builds a new request loses the extensions, and one that hands it to another
    /// task loses this. So a crossing is in both.
    static CROSSING: Arc<Crossing>;
}

impl Crossing {
    fn new(inwards: Exchange) -> Arc<Self> {
        Arc::new(Self { inwards, outwards: OnceLock::new() })
    }

    pub(super) fn report(&self, inner: &Exchange) {
        if let Some(principal) = &inner.admission.principal {
            self.outwards.get_or_init(|| principal.clone());
        }
    }
}

impl Layered {
    pub(super) async fn call(&self, call: &mut Call, body: Body) -> Result<Response, BoxError> {
        let (mut head, crossing) = (take(&mut call.head), Crossing::new(call.exchange.onward()));
        call.exchange.expose(&mut head.extensions);
        head.extensions.insert(Arc::clone(&crossing));
        let mut service = self.0.clone();
        let through = async move {
            std::future::poll_fn(|task| service.poll_ready(task)).await?;
            service.call(Request::from_parts(head, body)).await
        };
        let response = CROSSING.scope(Arc::clone(&crossing), through).await;
        call.exchange.admission.principal = crossing.outwards.get().cloned();
        response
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
        let carried = request.extensions_mut().remove().or_else(|| CROSSING.try_get().ok());
        let crossing = carried.unwrap_or_else(|| {
            let write = Write::new(&self.0.service.invoker.lifecycle);
            Crossing::new(Exchange::new(request.headers(), None, Some(write)))
        });
        let mut exchange = crossing.inwards.onward();
        // A layer may have put the real client in place of a proxy.
        exchange.peer = peer_of(request.extensions()).or(exchange.peer);
        self.0.resume(request.map(Body::new), exchange, crossing)
    }
}

impl fmt::Debug for InnerService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InnerService").finish_non_exhaustive()
    }
}
