use std::convert::Infallible;

use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::invoke::BodyLimit;
use crate::{ConfigError, Request, Response};

/// The body limit as a tower layer, for routes outside a service.
#[derive(Clone, Copy, Debug)]
pub struct BodyLimitLayer(BodyLimit);

impl BodyLimitLayer {
    /// Answers 413 to a body of more than `max_bytes`, which must be positive.
    pub fn new(max_bytes: usize) -> Result<Self, ConfigError> {
        BodyLimit { max_bytes, ..BodyLimit::default() }.checked().map(Self)
    }
}

impl<S> Layer<S> for BodyLimitLayer
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    type Service = BoxCloneSyncService<Request, Response, Infallible>;

    fn layer(&self, inner: S) -> Self::Service {
        let limit = self.0;
        BoxCloneSyncService::new(service_fn(move |request: Request| {
            let inner = inner.clone();
            let handle =
                async |request| inner.oneshot(request).await.map_err(|never| match never {});
            async move { Ok(limit.around(request, handle).await.unwrap_or_else(|it| it.response())) }
        }))
    }
}
