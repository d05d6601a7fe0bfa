use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt, service_fn};

use super::{Key, Limiter, RateLimit, Tally};
use crate::routing::{Procedures, Route};
use crate::support::peer_of;
use crate::{ConfigError, Request, Response};

/// A [`RateLimit`] as a tower layer, for routes outside a service. It reads the peer from axum's
/// `ConnectInfo<SocketAddr>`.
#[derive(Clone)]
pub struct RateLimitLayer(Arc<Limiter>);

impl RateLimitLayer {
    /// Fails if the options are wrong. A layer sees no procedure and no principal, so it can
    /// select only routes, and count only by address or by `key`.
    pub fn new(options: RateLimit) -> Result<Self, ConfigError> {
        if matches!(options.key, Key::Principal(_)) {
            return Err(ConfigError::new(
                "A `RateLimitLayer` sees no principal: use `with_rate_limit`",
            ));
        }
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
                let (peer, mut tally) = (peer_of(&parts.extensions), Tally::default());
                let counted = match limiter
                    .selection
                    .lists(&Route::new(parts.method.clone(), parts.uri.clone()), true)
                {
                    true => limiter.count_request(&parts, peer, &mut tally).await,
                    false => Ok(()),
                };
                let mut response = match counted {
                    Ok(()) => inner.oneshot(Request::from_parts(parts, body)).await?,
                    Err(refusal) => refusal.response(),
                };
                tally.decorate(response.headers_mut());
                Ok(response)
            }
        }))
    }
}

impl fmt::Debug for RateLimitLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitLayer").finish_non_exhaustive()
    }
}
