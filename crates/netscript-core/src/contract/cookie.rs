use std::fmt;
use std::time::Duration;

use http::header::COOKIE;
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::BoxError;

/// A cookie to set. It starts out `HttpOnly`, `Secure`, `SameSite=Lax` and valid for every path.
#[derive(Clone)]
#[must_use]
pub struct Cookie {
    name: String,
    value: String,
    path: String,
    domain: Option<String>,
    max_age: Option<Duration>,
    same_site: SameSite,
    http_only: bool,
    secure: bool,
}

/// Which requests from other sites carry a [`Cookie`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SameSite {
    /// None of them.
    Strict,
    /// Only top-level navigations.
    Lax,
    /// All of them.
    None,
}

impl Cookie {
    /// A session cookie. The value is sent as it is, so it must be printable ASCII without
    /// spaces, quotes, commas, semicolons or backslashes.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            path: "/".into(),
            domain: None,
            max_age: None,
            same_site: SameSite::Lax,
            http_only: true,
            secure: true,
        }
    }

    /// Keeps the cookie this long. Zero deletes it.
    pub fn max_age(self, max_age: Duration) -> Self {
        Self { max_age: Some(max_age), ..self }
    }

    /// Limits the cookie to a path.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Shares the cookie with a domain and its subdomains.
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { domain: Some(domain.into()), ..self }
    }

    /// Sets `SameSite`.
    pub fn same_site(self, same_site: SameSite) -> Self {
        Self { same_site, ..self }
    }

    /// Drops `HttpOnly`, so that scripts can read the cookie.
    pub fn visible_to_scripts(self) -> Self {
        Self { http_only: false, ..self }
    }

    /// Drops `Secure`, so that the cookie also travels over plain HTTP.
    pub fn insecure(self) -> Self {
        Self { secure: false, ..self }
    }
}

/// The `Set-Cookie` value. Fails rather than let a part spill into the attributes.
impl TryFrom<Cookie> for HeaderValue {
    type Error = BoxError;

    fn try_from(cookie: Cookie) -> Result<Self, BoxError> {
        let Cookie { name, value, path, same_site, .. } = &cookie;
        let is_plain =
            |text: &String| text.bytes().all(|b| b.is_ascii_graphic() && !b"\",;\\".contains(&b));
        let is_token = name.parse::<HeaderName>().is_ok();
        if !is_token || ![value, path].into_iter().chain(&cookie.domain).all(is_plain) {
            return Err(format!("the cookie {name:?} has a character that cookies forbid").into());
        }
        let mut parts = vec![format!("{name}={value}; Path={path}; SameSite={same_site:?}")];
        parts.extend(cookie.domain.map(|domain| format!("Domain={domain}")));
        parts.extend(cookie.max_age.map(|age| format!("Max-Age={}", age.as_secs())));
        parts.extend(cookie.http_only.then(|| "HttpOnly".into()));
        parts.extend(cookie.secure.then(|| "Secure".into()));
        Ok(parts.join("; ").try_into()?)
    }
}

impl fmt::Debug for Cookie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cookie").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The value of a request's first cookie with this name, not decoded.
pub fn find_cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let pairs =
        headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|&b| b == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok()?.split_once('='))
        .find_map(|(found, value)| (found.trim() == name).then(|| value.trim()))
}
