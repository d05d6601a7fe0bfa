//! Gives the failures of REST the form that the application has chosen.

use axum::body::Body;
use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use netscript_core::contract::AnyErrorMapper;
use netscript_core::wire::Protocol;

use super::Service;
use crate::invoke::{Call, RequestId};
use crate::routing::{Route, Target};
use crate::support::refusal::Failed;
use crate::support::unwind::describe;
use crate::{Error, Response};

impl Service {
    /// Maps a failure that the service or a procedure has made. What a raw route or a layer has
    /// written itself is left as it is.
    #[inline]
    pub(crate) fn map_failure(&self, route: &Route, id: &RequestId, response: &mut Response) {
        if response.status().as_u16() < 400 {
            return;
        }
        // Taken out in any case: a segment or a service further out has another route in mind.
        if let Some(Failed(error)) = response.extensions_mut().remove()
            && let Some(mapper) = self.mapper_for(route)
        {
            let (head, body) = respond(mapper, &error, route.uri.path(), id).into_parts();
            *response.status_mut() = head.status;
            response.headers_mut().remove(CONTENT_LENGTH);
            response.headers_mut().extend(head.headers);
            *response.body_mut() = Body::from(self.invoker.body_limit.budget.hold_whole(body));
        }
    }

    /// Writes the error that ends a stream.
    pub(super) fn stream_failure(
        &self,
        protocol: Protocol,
        call: &Call,
    ) -> impl Fn(&Error) -> Bytes + Send + Sync + use<> {
        let mapped = self.mapper_for(&call.route).map(|mapper| {
            (mapper.clone(), call.route.uri.path().to_owned(), call.exchange.request_id.clone())
        });
        move |error| match &mapped {
            Some((mapper, path, id)) => respond(mapper, error, path, id).into_body(),
            None => protocol.failure(error).into_body(),
        }
    }

    fn mapper_for(&self, route: &Route) -> Option<&AnyErrorMapper> {
        let procedures = &self.invoker.routes.procedures;
        self.invoker.error_mapper.as_ref().filter(|_| match route.target {
            Target::Procedure(found) => found.protocol == Protocol::Rest,
            Target::Nothing => procedures.rpc_mount_of(route.uri.path()).is_none(),
            // Any other target speaks a protocol of its own.
            other => matches!(other, Target::Raw(_) | Target::Document),
        })
    }
}

/// A mapper that fails is asked for a 500, and if it fails at that too, the usual 500 is sent.
fn respond(
    mapper: &AnyErrorMapper,
    error: &Error,
    path: &str,
    id: &RequestId,
) -> http::Response<Bytes> {
    mapper.respond(error, path, id.as_str()).unwrap_or_else(|cause| {
        tracing::error!(error = describe(&*cause), code = error.code(), "The error mapper failed");
        let error = Error::internal(cause);
        let second_try = mapper.respond(&error, path, id.as_str());
        second_try.unwrap_or_else(|_| Protocol::Rest.failure(&error))
    })
}
