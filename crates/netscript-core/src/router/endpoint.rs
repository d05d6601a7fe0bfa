use std::any::{Any, TypeId};
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use http::{Extensions, HeaderMap, Response};
use serde_json::Value;

use super::Router;
use super::handler::Handler;
use crate::contract::{Call, RoutePath};
use crate::wire::{Format, Payload, RawInput, Upload};
use crate::{ConfigError, Context, Error, ProcedureInfo};

/// A checked procedure with its validator and handler, ready to be called by a service.
pub struct Endpoint {
    pub(crate) format: Format,
    handler: Arc<dyn Handler>,
}

impl Endpoint {
    /// Checks the router of a `service`, and compiles its validators.
    pub fn prepare(router: &Router, service: &str) -> Result<Vec<Arc<Self>>, ConfigError> {
        if let Some(mistake) = &router.mistake {
            return Err(mistake.clone());
        }
        let mut contract = router.contract.clone();
        contract.procedures.iter_mut().for_each(|it| it.service = Some(service.to_owned()));
        let parts = Format::all_of(&contract)?.into_iter().zip(router.handlers.clone());
        let endpoints = parts.map(|(format, handler)| {
            handler.rehearse(&format)?;
            Ok(Arc::new(Self { format, handler }))
        });
        endpoints.collect()
    }

    /// What the contract says about the procedure.
    pub const fn procedure(&self) -> &Arc<ProcedureInfo> {
        &self.format.procedure
    }

    /// The REST path.
    pub const fn route(&self) -> &RoutePath {
        &self.format.route
    }

    /// The Rust type of the input.
    pub fn input_type(&self) -> TypeId {
        self.procedure().input_type
    }

    /// About how much memory a call with this body takes at worst, once its input is read. It
    /// is a quick and generous guess, if `will_do` accepts that.
    #[inline]
    pub fn weigh(
        &self,
        headers: &HeaderMap,
        body: &bytes::Bytes,
        will_do: impl FnOnce(usize) -> bool,
    ) -> usize {
        self.format.weigh(headers, body, will_do)
    }

    /// Whether the input can hold a file.
    pub const fn takes_files(&self) -> bool {
        self.format.takes_files
    }

    /// Like [`weigh`](Self::weigh), for a body whose large files are on disk.
    pub fn weigh_upload(&self, upload: &Upload) -> usize {
        upload.weigh(&self.format)
    }

    /// The input as it was sent, for a log. `None` if it is malformed.
    pub fn preview(&self, input: &RawInput, headers: &HeaderMap) -> Option<Value> {
        input.preview(&self.format, headers)
    }

    /// The very value that the handler will get. `None` if the call will refuse the input.
    pub fn decode_ahead<'a>(
        &self,
        input: &'a mut RawInput,
        headers: &HeaderMap,
    ) -> Option<&'a dyn Any> {
        if input.decoded.is_none() {
            input.decoded = Some(self.handler.decode(&self.format, input, headers).ok()?.into());
        }
        Some(&**input.decoded.as_mut()?.get_mut().ok()?)
    }

    /// Runs the procedure, and gives its outcome and the headers that it set. A panic is a 500.
    pub fn call(
        self: &Arc<Self>,
        call: Call,
        extensions: Extensions,
        input: RawInput,
    ) -> impl Future<Output = (Result<Response<Payload>, Error>, Option<HeaderMap>)> {
        let version = input.check_version(&self.format, &call.headers);
        let cx = Context::new(call, extensions);
        let response_headers = cx.take_response_headers_later();
        let running = AssertUnwindSafe(match version {
            Ok(()) => self.handler.call(self, cx, input),
            Err(error) => Box::pin(std::future::ready(Err(error))),
        });
        async move {
            let outcome = match running.catch_unwind().await {
                Ok(Ok(reply)) => Ok(reply.0),
                Ok(Err(error)) => Err(self.format.checked(error)),
                Err(panic) => Err(Error::from_panic(panic)),
            };
            (outcome, response_headers())
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.procedure().name()).finish()
    }
}
