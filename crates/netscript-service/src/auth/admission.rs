use std::sync::Arc;

use http::header::{CACHE_CONTROL, SET_COOKIE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::Principal;

/// What authentication has found, whether or not the call is then allowed.
#[derive(Default)]
pub(crate) struct Admission {
    pub(crate) principal: Option<Principal>,
    /// The caller, if the request that carries this call has been authenticated already.
    pub(crate) sender: Option<Principal>,
    /// Whether the answer can depend on who asked.
    pub(super) is_personal: bool,
    pub(super) response_headers: Vec<(HeaderName, HeaderValue)>,
    /// That of a 401, if it is not `Bearer`.
    pub(super) challenge: Option<HeaderValue>,
    /// The cookies that the answer may not set, since another site has caused the request.
    pub(super) fixed_cookies: Option<Arc<[String]>>,
}

impl Admission {
    /// Takes over what must go on the response that carries `part` among other calls.
    pub(crate) fn absorb(&mut self, part: &mut Self) {
        self.principal = self.principal.take().or_else(|| part.principal.clone());
        self.is_personal |= std::mem::take(&mut part.is_personal);
        self.response_headers.append(&mut part.response_headers);
        self.fixed_cookies = self.fixed_cookies.take().or_else(|| part.fixed_cookies.clone());
    }

    pub(crate) fn decorate(&mut self, status: StatusCode, response: &mut HeaderMap) {
        if !self.response_headers.is_empty() {
            self.move_headers_to(response);
        }
        if let Some(names) = &self.fixed_cookies {
            withhold_cookies(names, response);
        }
        // Caches know only `Authorization` as a credential, and some not even that.
        if self.is_personal {
            response.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("private"));
        }
        if status == StatusCode::UNAUTHORIZED {
            let challenge = self.challenge.take().unwrap_or(HeaderValue::from_static("Bearer"));
            response.entry(WWW_AUTHENTICATE).or_insert(challenge);
        }
    }

    /// A cookie that the handler set comes after the authenticator's, and wins.
    fn move_headers_to(&mut self, response: &mut HeaderMap) {
        let later: Vec<_> = response.get_all(SET_COOKIE).iter().cloned().collect();
        response.remove(SET_COOKIE);
        let later = later.into_iter().map(|cookie| (SET_COOKIE, cookie));
        for (name, value) in self.response_headers.drain(..).chain(later) {
            if name != SET_COOKIE {
                response.insert(name, value);
            } else if !response.get_all(&name).iter().any(|known| *known == value) {
                response.append(name, value);
            }
        }
    }
}

fn withhold_cookies(names: &[String], response: &mut HeaderMap) {
    let lines: Vec<_> = response.get_all(SET_COOKIE).iter().cloned().collect();
    response.remove(SET_COOKIE);
    for line in lines {
        let set = line.as_bytes().split(|&byte| byte == b'=').next().unwrap_or_default();
        match names.iter().find(|name| name.as_bytes() == set.trim_ascii()) {
            Some(name) => tracing::warn!(name, "A cookie was not set: the request is cross-site"),
            None => drop(response.append(SET_COOKIE, line)),
        }
    }
}
