//! Where in a request a credential travels.

use http::HeaderName;

use super::ConfigError;

/// Where an authenticator looks for a credential. The OpenAPI document and the challenge of a 401
/// name it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CredentialSource {
    /// `Authorization: <scheme> <credential>`, with this scheme.
    Authorization(String),
    /// The whole value of this header.
    Header(String),
    /// The value of this cookie. A service refuses it on a write that another site has caused.
    Cookie(String),
    /// A header that a gateway sets, and strips from its clients' requests. Callers are not told
    /// of it, and a call inside a batch or a WebSocket, which no gateway sees, cannot add it.
    TrustedHeader(String),
}

impl CredentialSource {
    /// `Authorization: Bearer <credential>`.
    pub fn bearer() -> Self {
        Self::authorization("Bearer")
    }

    /// `Authorization` with another scheme, such as `Token`.
    pub fn authorization(scheme: impl Into<String>) -> Self {
        Self::Authorization(scheme.into())
    }

    /// A header of your own that callers send and you verify, such as `X-Access-Token`. One that
    /// you believe without proof is a [`trusted_header`](Self::trusted_header).
    pub fn header(name: impl Into<String>) -> Self {
        Self::Header(name.into())
    }

    /// A cookie.
    pub fn cookie(name: impl Into<String>) -> Self {
        Self::Cookie(name.into())
    }

    /// A header that only a gateway may set, such as `X-User`.
    pub fn trusted_header(name: impl Into<String>) -> Self {
        Self::TrustedHeader(name.into())
    }

    /// The name of the scheme, the header or the cookie.
    pub fn name(&self) -> &str {
        let (Self::Authorization(name)
        | Self::Header(name)
        | Self::Cookie(name)
        | Self::TrustedHeader(name)) = self;
        name
    }

    /// Fails if HTTP does not allow the name, so that no request could have it.
    pub fn check(&self) -> Result<(), ConfigError> {
        self.name().parse::<HeaderName>().map(drop).map_err(|_| {
            ConfigError::new(format!("the credential source {self:?} needs a name of one word"))
        })
    }
}
