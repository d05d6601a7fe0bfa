//! What follows from where credentials travel: the challenge, and the defence of a cookie.

use std::sync::Arc;

use http::header::{AUTHORIZATION, COOKIE, ORIGIN, UPGRADE};
use http::{HeaderMap, HeaderValue};
use netscript_core::contract::find_cookie;

use super::AuthnRequest;
use crate::routing::Route;
use crate::support::origin;
use crate::{ConfigError, CredentialSource};

/// Whether pages of an origin may use the caller's cookies.
pub(crate) type Trust = Box<dyn Fn(&HeaderValue) -> bool + Send + Sync>;

pub(crate) struct Sources {
    pub(crate) all: Vec<CredentialSource>,
    /// That of a 401, if it is not `Bearer`.
    pub(super) challenge: Option<HeaderValue>,
    pub(super) cookies: Arc<[String]>,
    pub(crate) trusts: Option<Trust>,
}

impl Sources {
    pub(super) fn new(all: Vec<CredentialSource>) -> Result<Self, ConfigError> {
        all.iter().try_for_each(CredentialSource::check)?;
        let challenges = all.iter().filter_map(|source| match source {
            CredentialSource::Authorization(scheme) => Some(scheme.clone()),
            CredentialSource::Cookie(name) => Some(format!("Cookie name=\"{name}\"")),
            CredentialSource::Header(name) => Some(format!("ApiKey header=\"{name}\"")),
            _ => None,
        });
        let challenge = Vec::from_iter(challenges).join(", ");
        let challenge =
            challenge.parse().ok().filter(|it: &HeaderValue| it != "Bearer" && !it.is_empty());
        let cookies = all.iter().filter(|source| matches!(source, CredentialSource::Cookie(_)));
        let cookies = cookies.map(|cookie| cookie.name().to_owned()).collect();
        Ok(Self { all, challenge, cookies, trusts: None })
    }

    pub(super) fn challenge_for(&self, request: AuthnRequest<'_>) -> HeaderValue {
        let takes_bearer =
            || self.challenge.is_none() || self.all.contains(&CredentialSource::bearer());
        match request.bearer() {
            Some(_) if takes_bearer() => {
                HeaderValue::from_static(r#"Bearer error="invalid_token""#)
            }
            _ => self.challenge.clone().unwrap_or(HeaderValue::from_static("Bearer")),
        }
    }

    /// Whether the caller has put anything into a header for credentials.
    pub(super) fn is_offered(&self, request: AuthnRequest<'_>) -> bool {
        let mut own = self.all.iter().filter(|it| matches!(it, CredentialSource::Header(_)));
        request.headers().get_all(AUTHORIZATION).iter().any(|line| !line.is_empty())
            || own.any(|header| request.credential(header).is_some())
    }

    /// Whether a cookie is a credential here, and a page that is not trusted has caused this write.
    pub(super) fn may_be_forged(&self, route: &Route, headers: &HeaderMap) -> bool {
        // A WebSocket starts as a `GET`, and no CORS rule applies to it.
        !self.cookies.is_empty()
            && (!route.is_get_or_head() || headers.contains_key(UPGRADE))
            && self.is_from_a_stranger(route, headers)
    }

    /// Whether a page that is not trusted has made the browser send its user's credential.
    pub(crate) fn is_borrowed(&self, route: &Route, headers: &HeaderMap) -> bool {
        self.has_cookie(headers) && self.is_from_a_stranger(route, headers)
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        self.cookies.iter().any(|name| find_cookie(headers, name).is_some())
    }

    /// `SameSite` is not enough: it lets the other hosts of a domain through. So this goes by the
    /// headers that browsers set and pages cannot. A request with neither is from no browser.
    fn is_from_a_stranger(&self, route: &Route, headers: &HeaderMap) -> bool {
        let origin = headers.get(ORIGIN);
        let is_foreign = match headers.get("sec-fetch-site") {
            Some(site) => site != "same-origin" && site != "none",
            None => origin.is_some_and(|origin| !origin::is_own(origin, &route.uri, headers, None)),
        };
        is_foreign && !origin.zip(self.trusts.as_ref()).is_some_and(|(it, trusts)| trusts(it))
    }

    /// The headers without their cookies, if a credential is among those.
    pub(super) fn without_cookies(&self, headers: &HeaderMap) -> Option<Box<HeaderMap>> {
        let mut headers = self.has_cookie(headers).then(|| Box::new(headers.clone()))?;
        headers.remove(COOKIE);
        Some(headers)
    }
}
