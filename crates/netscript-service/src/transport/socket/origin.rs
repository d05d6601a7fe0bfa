//! Browsers open a socket for any page, with the user's cookies, and apply no CORS to it. So the
//! service does what they would do for a request.

use http::header::{AUTHORIZATION, COOKIE, ORIGIN};
use http::request::Parts;
use http::{HeaderValue, StatusCode};

use super::Sockets;
use crate::Transport;
use crate::support::refusal::Refusal;

enum Page {
    /// The service's own, one that may send credentials, or no page at all.
    Trusted,
    /// CORS lists it, but without credentials.
    Listed,
    Foreign,
}

impl Sockets {
    pub(super) fn check_origin(&self, upgrade: &Parts) -> Result<(), Box<Refusal>> {
        let message = "CORS does not list the origin of this page";
        match self.page(upgrade) {
            Page::Foreign => Err(Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", message)),
            Page::Trusted | Page::Listed => Ok(()),
        }
    }

    /// Removes the credentials that the page could not have sent with a request, and the identity
    /// that a gateway has made of them.
    pub(in crate::transport) fn drop_ambient_credentials(&self, upgrade: &mut Parts) {
        if matches!(self.page(upgrade), Page::Trusted) {
            return;
        }
        let headers = &mut upgrade.headers;
        let is_bearer = |it: &HeaderValue| {
            it.as_bytes().get(..7).is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer "))
        };
        // No browser adds a bearer token, but a gateway may have put one in for the cookie.
        if headers.remove(COOKIE).is_some() || !headers.get_all(AUTHORIZATION).iter().all(is_bearer)
        {
            headers.remove(AUTHORIZATION);
        }
        self.trusted.iter().for_each(|name| drop(headers.remove(name)));
    }

    fn page(&self, upgrade: &Parts) -> Page {
        let origin = upgrade.headers.get(ORIGIN);
        if origin.is_none_or(|origin| is_own(origin, upgrade)) {
            return Page::Trusted;
        }
        match self.cors.as_ref().filter(|cors| cors.allows(origin)) {
            Some(cors) if cors.allows_credentials() => Page::Trusted,
            Some(_) => Page::Listed,
            None => Page::Foreign,
        }
    }
}

/// A page cannot set headers on an upgrade, so those of a proxy can be believed here.
fn is_own(origin: &HeaderValue, upgrade: &Parts) -> bool {
    let first = |name| Some(upgrade.headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let is_secure = upgrade.extensions.get() == Some(&Transport::Tls)
        || matches!(first("x-forwarded-proto"), Some("https" | "wss"));
    let origin = origin.to_str().unwrap_or_default();
    let plain = origin.strip_prefix("http://").filter(|_| !is_secure);
    origin.strip_prefix("https://").or(plain).is_some_and(|authority| {
        let mut hosts = [first("host"), first("x-forwarded-host")].into_iter().flatten();
        hosts.any(|host| host.eq_ignore_ascii_case(authority))
    })
}
