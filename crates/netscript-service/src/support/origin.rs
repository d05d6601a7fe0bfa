//! Where a request was sent, by its own account or a proxy's.

use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Uri};

use super::Transport;

/// What the caller connected with, if the request `arrived` with that.
pub(crate) fn transport(headers: &HeaderMap, arrived: Option<&Transport>) -> Transport {
    let is_secure =
        |scheme: &str| ["https", "wss"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
    match first(headers, "x-forwarded-proto").is_some_and(is_secure) {
        true => Transport::Tls,
        false => arrived.copied().unwrap_or(Transport::Tcp),
    }
}

/// Whether a page of `origin` is the service's own. A proxy's headers can be believed here: another
/// page can add none to an upgrade, nor to a request with cookies unless CORS trusts it anyway.
pub(crate) fn is_own(
    origin: &HeaderValue,
    uri: &Uri,
    headers: &HeaderMap,
    arrived: Option<&Transport>,
) -> bool {
    let origin = origin.to_str().unwrap_or_default();
    let plain =
        origin.strip_prefix("http://").filter(|_| transport(headers, arrived) == Transport::Tcp);
    origin.strip_prefix("https://").or(plain).is_some_and(|authority| {
        let host = first(headers, "host").or(uri.authority().map(Authority::as_str));
        let mut hosts = host.into_iter().chain(first(headers, "x-forwarded-host"));
        hosts.any(|host| host.eq_ignore_ascii_case(authority))
    })
}

fn first<'a>(headers: &'a HeaderMap, name: &'static str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim())
}
