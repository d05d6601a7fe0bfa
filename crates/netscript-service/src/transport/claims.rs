//! Calls that come inside a request, where no proxy has seen their URLs or their headers.

use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderName, Method, Uri};

use crate::CredentialSource;
use crate::routing::{Route, Routes, Target};

/// The headers from which a service learns who is calling.
pub(crate) struct IdentityHeaders {
    /// Those that a caller sends, and an authenticator verifies.
    pub(super) credentials: Vec<HeaderName>,
    /// Those that a gateway sets.
    pub(super) trusted: Vec<HeaderName>,
}

impl IdentityHeaders {
    pub(crate) fn new(sources: &[CredentialSource]) -> Self {
        let mut credentials = vec![AUTHORIZATION, HeaderName::from_static("x-api-key"), COOKIE];
        let mut trusted = Vec::new();
        for source in sources {
            let Ok(name) = source.name().parse() else { continue };
            match source {
                CredentialSource::Header(_) if !describes_the_request(&name) => {
                    credentials.push(name)
                }
                CredentialSource::Header(_) | CredentialSource::TrustedHeader(_) => {
                    trusted.push(name)
                }
                _ => {}
            }
        }
        credentials.retain(|name| !trusted.contains(name));
        Self { credentials, trusted }
    }

    /// Whether only the real request can have this header, unless it is verified for each call.
    pub(super) fn is_for_the_request_alone(&self, name: &HeaderName) -> bool {
        self.credentials.contains(name)
            || self.trusted.contains(name)
            || describes_the_request(name)
    }
}

/// What proxies and browsers vouch for, and what describes the real request's body.
fn describes_the_request(name: &HeaderName) -> bool {
    let names = [
        "proxy-authorization",
        "host",
        "origin",
        "forwarded",
        "via",
        "x-real-ip",
        "x-client-ip",
        "true-client-ip",
        "cf-connecting-ip",
    ];

    names.contains(&name.as_str())
        || ["x-forwarded-", "content-", "sec-"].iter().any(|it| name.as_str().starts_with(it))
}

/// The route of a call that may reach only the procedures of the RPC mount `mount`.
pub(super) fn route_under(routes: &Routes, mount: &str, method: Method, uri: Uri) -> Route {
    let mut route = Route::new(method, uri);
    let path = route.uri.path();
    let found = routes.procedures.rpc(path).filter(|it| path.get(..it.route_start) == Some(mount));
    route.target = found.map_or(Target::Nothing, Target::Procedure);
    route.has_input_in_url |= route.method == Method::HEAD;
    route
}
