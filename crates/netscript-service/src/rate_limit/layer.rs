use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt, service_fn};

use super::{Limiter, RateLimit};
use crate::app::peer_of;
use crate::routing::{Procedures, Route};
use crate::{ConfigError, Request, Response};

/// A [`RateLimit`] as a tower layer, for routes outside a service. It reads the peer from axum's
/// `ConnectInfo<SocketAddr>`.
#[derive(Clone)]
pub struct RateLimitLayer(Arc<Limiter>);

impl RateLimitLayer {
    /// Fails if the options are wrong. A layer sees no procedures, so it can select only routes.
    pub fn new(options: RateLimit) -> Result<Self, ConfigError> {
        Limiter::new(options, &Procedures::default()).map(Arc::new).map(Self)
    }
}

impl<S> Layer<S> for RateLimitLayer
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    type Service = BoxCloneSyncService<Request, Response, Infallible>;

    fn layer(&self, inner: S) -> Self::Service {
        let limiter = Arc::clone(&self.0);
        BoxCloneSyncService::new(service_fn(move |request: Request| {
            let (limiter, inner) = (Arc::clone(&limiter), inner.clone());
            async move {
                let (parts, body) = request.into_parts();
                if limiter.selects(&Route::new(parts.method.clone(), parts.uri.clone()), None, true)
                    && let Err(refusal) = limiter.admit(&parts, peer_of(&parts.extensions)).await
                {
                    return Ok(refusal.response());
                }
                inner.oneshot(Request::from_parts(parts, body)).await
            }
        }))
    }
}

impl fmt::Debug for RateLimitLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitLayer").finish_non_exhaustive()
    }
}
