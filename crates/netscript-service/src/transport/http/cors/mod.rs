//! Which web pages may read the service's responses.

mod origins;
mod policy;

use std::sync::Arc;
use std::time::Duration;

use http::Method;

use origins::Origins;
pub(crate) use policy::CorsPolicy;

/// A CORS policy. It governs what browsers may read; it authenticates nobody.
///
/// ```
/// # use netscript_service::Cors;
/// let cors = Cors::new().origins(["https://app.example"]).credentials(true);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Cors {
    origins: Option<Origins>,
    allow_methods: Option<Vec<String>>,
    allow_headers: Vec<String>,
    expose_headers: Vec<String>,
    max_age: Option<Duration>,
    credentials: bool,
}

impl Cors {
    /// Allows the origins in `NETSCRIPT_CORS_ORIGINS`, and none if that is unset.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows exactly these origins. `*` among them allows all.
    pub fn origins(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { origins: Some(Origins::from_list(strings(origins))), ..self }
    }

    /// Allows every origin. That cannot be combined with credentials.
    pub fn any_origin(self) -> Self {
        Self { origins: Some(Origins::Any), ..self }
    }

    /// Allows the origins for which `allows` is true.
    pub fn origin_fn(self, allows: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { origins: Some(Origins::Predicate(Arc::new(allows))), ..self }
    }

    /// Replaces `GET`, `HEAD`, `PUT`, `POST`, `DELETE` and `PATCH`.
    pub fn allow_methods(self, methods: impl IntoIterator<Item = Method>) -> Self {
        let methods = methods.into_iter().map(|method| method.to_string());
        Self { allow_methods: Some(methods.collect()), ..self }
    }

    /// Allows only these request headers. By default a preflight gets those that it asks for.
    pub fn allow_headers(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allow_headers: strings(names), ..self }
    }

    /// Lets scripts read these response headers, besides `Retry-After`, `X-Request-ID` and, where
    /// the service sends them, `Idempotent-Replayed`, `RateLimit` and `RateLimit-Policy`.
    pub fn expose_headers(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { expose_headers: strings(names), ..self }
    }

    /// Lets browsers keep the answer to a preflight this long.
    pub fn max_age(self, max_age: Duration) -> Self {
        Self { max_age: Some(max_age), ..self }
    }

    /// Whether pages may send cookies.
    pub fn credentials(self, credentials: bool) -> Self {
        Self { credentials, ..self }
    }

    /// Also exposes the service's own response headers.
    pub(crate) fn exposing<'a>(mut self, own: impl IntoIterator<Item = &'a str>) -> Self {
        for name in own {
            if !self.expose_headers.iter().any(|known| known.eq_ignore_ascii_case(name)) {
                self.expose_headers.push(name.into());
            }
        }
        self
    }
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}
