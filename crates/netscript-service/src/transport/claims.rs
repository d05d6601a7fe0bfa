//! Calls that come inside a request, where no proxy has seen their URLs or their headers.

use http::{HeaderName, Method, Uri};

use crate::routing::{Route, Routes, Target};

/// Credentials, what proxies vouch for, and what describes the real request's body.
pub(super) fn is_for_the_request_alone(name: &HeaderName) -> bool {
    let names = [
        "authorization",
        "proxy-authorization",
        "cookie",
        "x-api-key",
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
