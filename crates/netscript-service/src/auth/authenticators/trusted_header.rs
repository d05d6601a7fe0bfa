use http::HeaderName;
use serde_json::Map;

use super::{Authenticator, AuthnResult};
use crate::auth::{AuthnRequest, Principal, Scheme};
use crate::{Access, BoxError, CredentialSource};

/// Believes the identity headers that a gateway sets.
///
/// Use it only behind a gateway that strips those headers from its clients' requests.
#[derive(Clone, Debug)]
#[must_use]
pub struct TrustedHeader {
    subject: HeaderName,
    scopes: Option<HeaderName>,
    roles: Option<HeaderName>,
    claims: Option<HeaderName>,
}

impl TrustedHeader {
    /// Reads the subject from this header.
    pub const fn new(subject: HeaderName) -> Self {
        Self { subject, scopes: None, roles: None, claims: None }
    }

    /// Reads scopes, separated by commas or space, from this header.
    pub fn scopes(self, header: HeaderName) -> Self {
        Self { scopes: Some(header), ..self }
    }

    /// Reads roles, separated by commas or space, from this header.
    pub fn roles(self, header: HeaderName) -> Self {
        Self { roles: Some(header), ..self }
    }

    /// Reads claims, as a JSON object, from this header.
    pub fn claims(self, header: HeaderName) -> Self {
        Self { claims: Some(header), ..self }
    }
}

impl Authenticator for TrustedHeader {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let read = |name: Option<&HeaderName>| {
            name.and_then(|name| request.header(name)).unwrap_or_default()
        };
        let subject = read(Some(&self.subject));
        if subject.trim().is_empty() {
            return Ok(AuthnResult::missing_as("missing-identity-header"));
        }
        let list = |name| read(name).replace(',', " ");
        let claims: Map<_, _> =
            serde_json::from_str(&read(self.claims.as_ref())).unwrap_or_default();
        let principal = Principal::new(subject.trim())
            .with_scheme(Scheme::TrustedHeader)
            .with_scopes(list(self.scopes.as_ref()).split_whitespace())
            .with_roles(list(self.roles.as_ref()).split_whitespace())
            .with_claims(claims);
        Ok(AuthnResult::accept(principal))
    }

    fn credential_sources(&self) -> Vec<CredentialSource> {
        let others = [&self.scopes, &self.roles, &self.claims].into_iter().flatten();
        others
            .chain([&self.subject])
            .map(|name| CredentialSource::trusted_header(name.as_str()))
            .collect()
    }

    fn can_satisfy(&self, access: &Access) -> bool {
        !access.is_internal()
            && (access.scopes().is_empty() || self.scopes.is_some())
            && (access.roles().is_empty() || self.roles.is_some())
    }
}
