//! Turns away the batches of another RPC protocol. A single call is refused by its endpoint.

use axum::body::Body;
use http::header::VARY;
use http::{HeaderValue, Method};
use netscript_core::wire::Protocol;
use netscript_core::wire::rpc::version;

use crate::Response;
use crate::invoke::{Call, Invoker};
use crate::routing::Target;

/// An oRPC 2 batch matches nothing here, so it is known by its path and its headers.
pub(super) fn refuse_batch(invoker: &Invoker, call: &Call) -> Option<Response> {
    let (route, procedures) = (&call.route, &invoker.routes.procedures);
    let is_batch = match route.target {
        Target::Batch(_) => true,
        Target::Nothing => {
            let path = route.uri.path();
            call.head.headers.contains_key("orpc-batch") && procedures.rpc_mount_of(path).is_some()
        }
        _ => false,
    };
    let error = (is_batch && route.method != Method::OPTIONS)
        .then(|| version::refusal(&call.head.headers))??;
    Some(vary(Protocol::Rpc.failure(&error).map(Body::from)))
}

/// Keeps a cache from giving one protocol's answer to the other's caller.
pub(super) fn vary(mut response: Response) -> Response {
    response.headers_mut().append(VARY, HeaderValue::from_static(version::HEADER));
    response
}
