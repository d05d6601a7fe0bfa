//! The CORS stage.

use http::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS as ALLOW_CREDENTIALS,
    ACCESS_CONTROL_ALLOW_HEADERS as ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS as ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN as ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS as EXPOSE_HEADERS,
    ACCESS_CONTROL_MAX_AGE as MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS as REQUEST_HEADERS, Entry,
    ORIGIN, VARY,
};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::{Cors, Origins};
use crate::auth::Trust;
use crate::{ConfigError, Response};

const OWNED: [HeaderName; 6] =
    [ALLOW_ORIGIN, ALLOW_CREDENTIALS, EXPOSE_HEADERS, ALLOW_METHODS, ALLOW_HEADERS, MAX_AGE];

#[derive(Clone)]
pub(crate) struct CorsPolicy {
    origins: Origins,
    on_allowed_responses: Vec<(HeaderName, HeaderValue)>,
    on_every_response: Vec<(HeaderName, HeaderValue)>,
    on_preflights: Vec<(HeaderName, HeaderValue)>,
}

impl CorsPolicy {
    pub(crate) fn new(cors: Cors) -> Result<Self, ConfigError> {
        let origins = cors.origins.map_or_else(Origins::from_env, Origins::checked)?;
        if cors.credentials && matches!(origins, Origins::Any) {
            return Err(ConfigError::new(
                "CORS wildcard origins cannot be combined with credentials",
            ));
        }
        let usual_methods = || "GET,HEAD,PUT,POST,DELETE,PATCH".to_owned();
        let headers = |values: &[(HeaderName, String)]| {
            let values = values.iter().filter(|(_, value)| !value.is_empty());
            let header = |(name, value): &(HeaderName, String)| match value.parse() {
                Ok(value) => Ok((name.clone(), value)),
                Err(_) => Err(ConfigError::new(format!("{value:?} is not valid in {name}"))),
            };
            values.map(header).collect::<Result<Vec<_>, _>>()
        };
        Ok(Self {
            origins,
            on_every_response: headers(&[(
                ALLOW_CREDENTIALS,
                if cors.credentials { "true" } else { "" }.into(),
            )])?,
            on_allowed_responses: headers(&[(EXPOSE_HEADERS, cors.expose_headers.join(","))])?,
            on_preflights: headers(&[
                (ALLOW_METHODS, cors.allow_methods.map_or_else(usual_methods, |all| all.join(","))),
                (ALLOW_HEADERS, cors.allow_headers.join(",")),
                (MAX_AGE, cors.max_age.map(|age| age.as_secs().to_string()).unwrap_or_default()),
            ])?,
        })
    }

    /// The origins whose pages may send cookies, if any may.
    pub(crate) fn trust(&self) -> Option<Trust> {
        let origins = self.allows_credentials().then(|| self.origins.clone())?;
        Some(Box::new(move |origin| origins.allow(Some(origin)).is_some()))
    }

    pub(crate) fn allows(&self, origin: Option<&HeaderValue>) -> bool {
        self.origins.allow(origin).is_some()
    }

    pub(crate) fn allows_credentials(&self) -> bool {
        self.on_every_response.iter().any(|(name, _)| name == ALLOW_CREDENTIALS)
    }

    /// The whole answer to an `OPTIONS` request.
    pub(crate) fn preflight(&self, request: &HeaderMap) -> Response {
        let mut response = Response::default();
        *response.status_mut() = StatusCode::NO_CONTENT;
        let headers = response.headers_mut();
        self.decorate(request.get(ORIGIN), headers);
        headers.extend(self.on_preflights.iter().cloned());
        let asked = tokens(request, &REQUEST_HEADERS).join(",");
        if let Some(asked) = asked.parse().ok().filter(|_| !asked.is_empty()) {
            headers.entry(ALLOW_HEADERS).or_insert(asked);
        }
        if headers.contains_key(ALLOW_HEADERS) {
            vary(headers, "Access-Control-Request-Headers");
        }
        response
    }

    pub(crate) fn decorate(&self, origin: Option<&HeaderValue>, response: &mut HeaderMap) {
        if response.keys().any(|name| name.as_str().starts_with("access-control-")) {
            OWNED.iter().for_each(|name| drop(response.remove(name)));
        }
        if let Some(allowed) = self.origins.allow(origin) {
            response.insert(ALLOW_ORIGIN, allowed);
            for (name, value) in &self.on_allowed_responses {
                response.insert(name, value.clone());
            }
        }
        for (name, value) in &self.on_every_response {
            response.insert(name, value.clone());
        }
        if !matches!(self.origins, Origins::Any) {
            vary(response, "Origin");
        }
    }
}

fn tokens<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Vec<&'a str> {
    let lines = headers.get_all(name).iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(','))
        .map(str::trim)
        .filter(|token| !token.is_empty())
        .collect()
}

/// Adds a token to `Vary`, which then lists each token once.
#[inline]
fn vary(headers: &mut HeaderMap, token: &'static str) {
    if let Entry::Vacant(place) = headers.entry(VARY) {
        place.insert(HeaderValue::from_static(token));
        return;
    }
    let mut unique: Vec<&str> = Vec::new();
    for token in tokens(headers, &VARY).into_iter().chain([token]) {
        if !unique.iter().any(|known| known.eq_ignore_ascii_case(token)) {
            unique.push(token);
        }
    }
    if let Ok(value) = unique.join(", ").parse() {
        headers.insert(VARY, value);
    }
}
