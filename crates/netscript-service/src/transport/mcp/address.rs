//! Where a request was sent, and which pages may send one.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;

use crate::support::origin;
use crate::transport::http::cors::CorsPolicy;

/// The pages that may call: those that CORS lists, and the service's own on this machine.
pub(crate) struct Origins(pub(crate) Option<CorsPolicy>);

impl Origins {
    pub(super) fn allow(&self, request: &Parts) -> bool {
        request.headers.get_all(ORIGIN).iter().all(|origin| {
            // Under any other name, a page is the service's own as soon as DNS says so.
            let is_local = || authority(request).is_some_and(|it| is_loopback(it.host()));
            self.0.as_ref().is_some_and(|cors| cors.allows(Some(origin)))
                || (is_local() && own_origin(request).is_some_and(|own| *origin == own))
        })
    }
}

/// The origin that the caller used, by its own account or a proxy's.
pub(super) fn own_origin(request: &Parts) -> Option<String> {
    let scheme = origin::transport(&request.headers, request.extensions.get());
    Some(format!("{}://{}", scheme.scheme(), authority(request)?))
}

fn authority(request: &Parts) -> Option<Authority> {
    let host = || request.headers.get(HOST)?.as_bytes().try_into().ok();
    request.uri.authority().cloned().or_else(host)
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
