use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use http::{Extensions, HeaderMap, Response};

use super::handler::Handler;
use super::{Call, Context, Router};
use crate::contract::RoutePath;
use crate::schema::{Schemas, ShapeId, Shapes};
use crate::wire::{Payload, RawInput};
use crate::{ConfigError, Error, ProcedureInfo};

/// A checked procedure with its validator and handler, ready to be called by a host.
pub struct Endpoint {
    pub(crate) procedure: Arc<ProcedureInfo>,
    pub(crate) route: RoutePath,
    pub(crate) shapes: Arc<Shapes>,
    pub(crate) input: Option<ShapeId>,
    handler: Arc<dyn Handler>,
    recent_output_size: AtomicUsize,
}

impl Endpoint {
    /// Checks a router and compiles its validators.
    pub fn prepare(router: &Router) -> Result<Vec<Arc<Self>>, ConfigError> {
        if let Some(mistake) = &router.mistake {
            return Err(mistake.clone());
        }
        let schemas = Schemas::of(&router.contract)?;
        let (shapes, inputs) = Shapes::compile(&schemas)?;
        let shapes = Arc::new(shapes);
        let parts = schemas.procedures.iter().zip(inputs).zip(&router.handlers);
        let endpoints = parts.map(|((described, input), handler)| Self {
            procedure: Arc::new(described.info.clone()),
            route: described.route.clone(),
            shapes: Arc::clone(&shapes),
            input,
            handler: Arc::clone(handler),
            recent_output_size: AtomicUsize::new(0),
        });
        Ok(endpoints.map(Arc::new).collect())
    }

    /// What the contract says about the procedure.
    pub const fn procedure(&self) -> &Arc<ProcedureInfo> {
        &self.procedure
    }

    /// The REST path.
    pub const fn route(&self) -> &RoutePath {
        &self.route
    }

    /// Runs the procedure, and gives its outcome and the headers that it set. A panic is a 500.
    pub fn call(
        self: &Arc<Self>,
        call: Call,
        extensions: Extensions,
        input: RawInput,
    ) -> impl Future<Output = (Result<Response<Payload>, Error>, Option<HeaderMap>)> {
        let cx = Context::new(call, extensions);
        let response_headers = cx.take_response_headers_later();
        let running = AssertUnwindSafe(self.handler.call(self, cx, input));
        async move {
            let outcome = match running.catch_unwind().await {
                Ok(Ok(reply)) => Ok(reply.0),
                Ok(Err(error)) => Err(error.checked_against(&self.procedure.errors)),
                Err(panic) => Err(Error::from_panic(panic)),
            };
            (outcome, response_headers())
        }
    }

    /// Outputs of one procedure tend to be alike, so the last size spares most buffer growth.
    pub(crate) fn expected_output_size(&self) -> usize {
        self.recent_output_size.load(Ordering::Relaxed)
    }

    pub(crate) fn note_output_size(&self, size: usize) {
        // Rounded, so that cores seldom write to this shared value.
        let size = size.min(1 << 20).next_multiple_of(256);
        if size != self.expected_output_size() {
            self.recent_output_size.store(size, Ordering::Relaxed);
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.procedure.name()).finish()
    }
}
