use std::fmt;
use std::sync::Arc;

use super::{Authenticator, AuthnResult, DynAuthenticator, MISSING_CREDENTIAL};
use crate::auth::AuthnRequest;
use crate::{Access, BoxError, ConfigError, CredentialSource};

/// Tries authenticators in order, and takes the first that accepts.
///
/// If all reject, the reason is the first that is not `missing-credential`. An error ends the search.
#[derive(Clone)]
#[must_use]
pub struct CompositeAuthenticator(Vec<Arc<dyn DynAuthenticator>>);

impl CompositeAuthenticator {
    /// Starts with the authenticator to try first.
    pub fn new(first: impl Authenticator) -> Self {
        Self(Vec::new()).or(first)
    }

    /// Adds one to try after the others.
    pub fn or(mut self, next: impl Authenticator) -> Self {
        self.0.push(Arc::new(next));
        self
    }
}

impl Authenticator for CompositeAuthenticator {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let (mut rejection, mut is_missing) = (None, true);
        for member in &self.0 {
            let result = member.run(request).await?;
            is_missing &= result.is_missing;
            match result.outcome() {
                Ok(_) => return Ok(result),
                Err(MISSING_CREDENTIAL) => {}
                Err(_) => rejection = rejection.or(Some(result)),
            }
        }
        Ok(AuthnResult { is_missing, ..rejection.unwrap_or_else(AuthnResult::missing) })
    }

    fn credential_sources(&self) -> Vec<CredentialSource> {
        let mut sources = Vec::new();
        for source in self.0.iter().flat_map(|member| member.sources()) {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        sources
    }

    fn can_satisfy(&self, access: &Access) -> bool {
        self.0.iter().any(|member| member.satisfies(access))
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.0.iter().try_for_each(|member| member.validate())
    }

    fn issuers(&self) -> Vec<String> {
        self.0.iter().flat_map(|member| member.issuer_urls()).collect()
    }
}

impl fmt::Debug for CompositeAuthenticator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CompositeAuthenticator({} members)", self.0.len())
    }
}
