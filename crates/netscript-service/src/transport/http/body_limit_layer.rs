use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::invoke::BodyLimit;
use crate::support::Budget;
use crate::{ConfigError, Request, Response};

/// The body limit as a tower layer, for routes outside a service.
#[derive(Clone)]
pub struct BodyLimitLayer(Arc<BodyLimit>);

impl BodyLimitLayer {
    /// Answers 413 to a body of more than `max_bytes`, which must be positive. Fails if it is zero.
    pub fn new(max_bytes: usize) -> Result<Self, ConfigError> {
        let budget = Budget::default_limit(max_bytes);
        BodyLimit::new(max_bytes, BodyLimit::DEFAULT_IDLE_TIMEOUT, budget).map(Arc::new).map(Self)
    }
}

impl<S> Layer<S> for BodyLimitLayer
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    type Service = BoxCloneSyncService<Request, Response, Infallible>;

    fn layer(&self, inner: S) -> Self::Service {
        let limit = Arc::clone(&self.0);
        BoxCloneSyncService::new(service_fn(move |request: Request| {
            let (inner, limit) = (inner.clone(), Arc::clone(&limit));
            let handle =
                async |request| inner.oneshot(request).await.map_err(|never| match never {});
            async move {
                Ok(limit.around(None, request, handle).await.unwrap_or_else(|it| it.response()))
            }
        }))
    }
}

impl fmt::Debug for BodyLimitLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BodyLimitLayer").field(&self.0.max_bytes).finish()
    }
}
