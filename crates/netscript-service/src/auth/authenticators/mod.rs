//! The authenticator port, and the authenticators that come with it.

mod composite;
mod internal;
#[cfg(feature = "jwt")]
mod jwt;
mod static_credentials;
mod trusted_header;

use std::borrow::Cow;
use std::fmt;

use futures_util::future::BoxFuture;
use http::header::SET_COOKIE;
use http::{HeaderName, HeaderValue};

pub use composite::CompositeAuthenticator;
pub use internal::InternalCredential;
#[cfg(feature = "jwt")]
pub use jwt::{JwtAlgorithm, JwtAuthenticator, JwtKeys};
pub use static_credentials::StaticCredentials;
pub use trusted_header::TrustedHeader;

use super::{AuthnRequest, Principal};
use crate::BoxError;

pub(super) const MISSING_CREDENTIAL: &str = "missing-credential";
const INVALID_CREDENTIAL: &str = "invalid-credential";

/// Turns a request into a [`Principal`].
///
/// ```
/// use netscript_service::auth::{Authenticator, AuthnRequest, AuthnResult};
/// use netscript_service::prelude::*;
///
/// struct Sessions;
/// # impl Sessions { async fn user_of(&self, _: &str) -> Result<Option<String>, BoxError> { Ok(None) } }
///
/// impl Authenticator for Sessions {
///     async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
///         let Some(id) = request.cookie("sid") else { return Ok(AuthnResult::missing()) };
///         Ok(match self.user_of(id).await? {
///             Some(user) => AuthnResult::accept(Principal::new(user)),
///             None => AuthnResult::reject("session-expired"),
///         })
///     }
/// }
/// ```
pub trait Authenticator: Send + Sync + 'static {
    /// Accepts or rejects the request. An error means that it could not tell, and is a 503.
    fn authenticate(
        &self,
        request: AuthnRequest<'_>,
    ) -> impl Future<Output = Result<AuthnResult, BoxError>> + Send;
}

/// [`Authenticator`] as a trait object.
pub(super) trait DynAuthenticator: Send + Sync {
    fn run<'a>(&'a self, request: AuthnRequest<'a>)
    -> BoxFuture<'a, Result<AuthnResult, BoxError>>;
}

impl<A: Authenticator> DynAuthenticator for A {
    fn run<'a>(
        &'a self,
        request: AuthnRequest<'a>,
    ) -> BoxFuture<'a, Result<AuthnResult, BoxError>> {
        Box::pin(self.authenticate(request))
    }
}

/// An authenticator's answer.
#[must_use]
pub struct AuthnResult {
    pub(super) outcome: Result<Principal, Cow<'static, str>>,
    pub(super) response_headers: Vec<(HeaderName, HeaderValue)>,
}

impl AuthnResult {
    /// The caller is `principal`.
    pub const fn accept(principal: Principal) -> Self {
        Self { outcome: Ok(principal), response_headers: Vec::new() }
    }

    /// A 401 whose message, which the client sees, is `reason`.
    pub fn reject(reason: impl Into<Cow<'static, str>>) -> Self {
        Self { outcome: Err(reason.into()), response_headers: Vec::new() }
    }

    /// The rejection `missing-credential`: the request has nothing for this authenticator.
    pub fn missing() -> Self {
        Self::reject(MISSING_CREDENTIAL)
    }

    /// If the request is accepted, sets a header on whatever response follows.
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.response_headers.push((name, value));
        self
    }

    /// If the request is accepted, adds a `Set-Cookie` line. A [`Cookie`](crate::Cookie) converts
    /// with `try_into`.
    pub fn with_cookie(self, cookie: HeaderValue) -> Self {
        self.with_header(SET_COOKIE, cookie)
    }

    /// The principal, or the reason for the rejection.
    pub fn outcome(&self) -> Result<&Principal, &str> {
        self.outcome.as_ref().map_err(AsRef::as_ref)
    }
}

// The headers can hold a session.
impl fmt::Debug for AuthnResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outcome.fmt(f)
    }
}
