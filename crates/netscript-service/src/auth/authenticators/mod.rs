//! The authenticator port, and the authenticators that come with it.

#[cfg(feature = "client")]
mod browser;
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

#[cfg(feature = "client")]
pub use browser::BrowserAuthenticator;
pub use composite::CompositeAuthenticator;
pub use internal::InternalCredential;
#[cfg(feature = "jwt")]
pub use jwt::{JwtAlgorithm, JwtAuthenticator, JwtKeys, JwtSigner};
pub use static_credentials::StaticCredentials;
pub use trusted_header::TrustedHeader;

use super::{AuthnRequest, Principal};
use crate::{Access, BoxError, ConfigError, CredentialSource};

pub(super) const MISSING_CREDENTIAL: &str = "missing-credential";
const INVALID_CREDENTIAL: &str = "invalid-credential";

/// Turns a request into a [`Principal`].
///
/// ```
/// use netscript_service::auth::{Authenticator, AuthnRequest, AuthnResult, CredentialSource};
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
///
///     fn credential_sources(&self) -> Vec<CredentialSource> {
///         vec![CredentialSource::cookie("sid")]
///     }
/// }
/// ```
pub trait Authenticator: Send + Sync + 'static {
    /// Accepts or rejects the request. An error means that it could not tell, and is a 503.
    fn authenticate(
        &self,
        request: AuthnRequest<'_>,
    ) -> impl Future<Output = Result<AuthnResult, BoxError>> + Send;

    /// Where it looks for a credential, by default in `Authorization: Bearer`. The OpenAPI document
    /// and a 401 name these, a cookie among them is defended against other sites, and a call on a
    /// WebSocket can bring any but a trusted header.
    fn credential_sources(&self) -> Vec<CredentialSource> {
        vec![CredentialSource::bearer()]
    }

    /// False if no principal of this authenticator could ever have `access`, which then fails the
    /// build. By default any could.
    fn can_satisfy(&self, access: &Access) -> bool {
        let _ = access;
        true
    }

    /// Refuses an authenticator that is set up wrongly, before any request.
    fn check(&self) -> Result<(), ConfigError> {
        Ok(())
    }

    /// The URLs of the OAuth issuers whose tokens it accepts. An MCP host signs in with one of them.
    fn issuers(&self) -> Vec<String> {
        Vec::new()
    }
}

/// [`Authenticator`] as a trait object.
pub(super) trait DynAuthenticator: Send + Sync {
    fn run<'a>(&'a self, request: AuthnRequest<'a>)
    -> BoxFuture<'a, Result<AuthnResult, BoxError>>;

    fn sources(&self) -> Vec<CredentialSource>;

    fn satisfies(&self, access: &Access) -> bool;

    fn validate(&self) -> Result<(), ConfigError>;

    fn issuer_urls(&self) -> Vec<String>;
}

impl<A: Authenticator> DynAuthenticator for A {
    fn run<'a>(
        &'a self,
        request: AuthnRequest<'a>,
    ) -> BoxFuture<'a, Result<AuthnResult, BoxError>> {
        Box::pin(self.authenticate(request))
    }

    fn sources(&self) -> Vec<CredentialSource> {
        self.credential_sources()
    }

    fn satisfies(&self, access: &Access) -> bool {
        self.can_satisfy(access)
    }

    fn validate(&self) -> Result<(), ConfigError> {
        self.check()
    }

    fn issuer_urls(&self) -> Vec<String> {
        self.issuers()
    }
}

/// An authenticator's answer.
#[must_use]
pub struct AuthnResult {
    pub(super) outcome: Result<Principal, Cow<'static, str>>,
    /// Whether the request had no credential at all, as opposed to a bad one.
    pub(super) is_missing: bool,
    pub(super) response_headers: Vec<(HeaderName, HeaderValue)>,
}

impl AuthnResult {
    /// The caller is `principal`.
    pub const fn accept(principal: Principal) -> Self {
        Self { outcome: Ok(principal), is_missing: false, response_headers: Vec::new() }
    }

    /// A 401 whose message, which the client sees, is `reason`.
    pub fn reject(reason: impl Into<Cow<'static, str>>) -> Self {
        let reason = reason.into();
        let is_missing = reason == MISSING_CREDENTIAL;
        Self { outcome: Err(reason), is_missing, response_headers: Vec::new() }
    }

    /// The rejection `missing-credential`: the request has nothing for this authenticator. Only
    /// this one lets a call with `auth = optional` go on.
    pub fn missing() -> Self {
        Self::reject(MISSING_CREDENTIAL)
    }

    fn missing_as(reason: &'static str) -> Self {
        Self { is_missing: true, ..Self::reject(reason) }
    }

    /// If the request is accepted, sets a header on whatever response follows. On a rejection
    /// only `WWW-Authenticate` counts, which replaces the usual challenge.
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
