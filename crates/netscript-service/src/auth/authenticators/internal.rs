use super::{Authenticator, AuthnResult, StaticCredentials};
use crate::auth::{AuthnRequest, InstallationSecret, Principal, Scheme};
use crate::{Access, BoxError, ConfigError};

/// Accepts the credential that the other services of an installation derive for this one.
#[derive(Clone, Debug)]
#[must_use]
pub struct InternalCredential {
    credential: StaticCredentials,
    principal: Principal,
}

/// No other code can name this type, and so none can put it on a principal.
#[derive(Clone)]
struct Mark;

impl InternalCredential {
    /// The authenticator for the service named `service`. It grants no scope and no role. Fails on
    /// a name that [`InstallationSecret::derive_credential`] refuses.
    pub fn new(secret: &InstallationSecret, service: &str) -> Result<Self, ConfigError> {
        let principal = Principal::new("netscript:internal")
            .with_scheme(Scheme::Bearer)
            .with_claim("audience", service)
            .with_extension(Mark);
        let token = secret.derive_credential(service)?;
        Ok(Self { credential: StaticCredentials::new([(token, principal.clone())]), principal })
    }

    /// Grants scopes to internal callers.
    pub fn with_scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { principal: self.principal.with_scopes(scopes), ..self }
    }

    /// Grants roles to internal callers.
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { principal: self.principal.with_roles(roles), ..self }
    }

    /// Whether this authenticator made `principal`. A look-alike subject, role or claim is not enough.
    pub fn is_internal_caller(principal: &Principal) -> bool {
        principal.extension::<Mark>().is_some()
    }
}

impl Authenticator for InternalCredential {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let result = self.credential.authenticate(request).await?;
        Ok(if result.outcome.is_ok() {
            AuthnResult::accept(self.principal.clone())
        } else {
            result
        })
    }

    fn can_satisfy(&self, access: &Access) -> bool {
        access.scopes().iter().all(|scope| self.principal.has_scope(scope))
            && access.roles().iter().all(|role| self.principal.has_role(role))
    }
}
