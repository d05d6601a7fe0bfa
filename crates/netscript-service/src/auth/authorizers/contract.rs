//! The two authorizers that enforce a contract's declared access.

use std::fmt;
use std::sync::Arc;

use super::{Authorizer, AuthzDecision, ContractPolicy, DynAuthorizer, Reached};
use crate::auth::{AuthzRequest, InternalCredential, Principal};
use crate::{Access, BoxError, ConfigError, Contract};

const UNBOUND: &str = "authz.contract-policy-unbound";

/// Enforces each procedure's declared access, and denies whatever declares none.
#[derive(Clone, Debug)]
#[must_use]
pub struct ContractAuthorizer(OverlayAuthorizer);

impl ContractAuthorizer {
    /// The authorizer for `contract`. Fails if its access rules contradict themselves.
    pub fn new(contract: &Contract) -> Result<Self, ConfigError> {
        ContractPolicy::new(contract, true).map(|policy| Self(OverlayAuthorizer::of(policy)))
    }

    /// Lets a matching rule of `fallback` decide for procedures without access metadata.
    pub fn fallback(self, fallback: impl Authorizer) -> Self {
        Self(self.0.fallback(fallback))
    }

    /// Replaces [`InternalCredential::is_internal_caller`].
    pub fn internal_callers(
        self,
        is_internal: impl Fn(&Principal) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.internal_callers(is_internal))
    }

    /// Declares the access to a raw route, for every method of exactly this path. It always needs
    /// a principal, so a declaration never makes a path public.
    pub fn raw_route(mut self, path: &str, access: Access) -> Result<Self, ConfigError> {
        self.0.policy.declare_raw_route(path, access)?;
        Ok(self)
    }
}

impl Authorizer for ContractAuthorizer {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        Ok(match (request.reached, &self.0.fallback) {
            (None, _) => AuthzDecision::deny(UNBOUND),
            (Some(Reached::Declared(access)), _) => self.0.enforce(access, request.principal),
            (Some(Reached::Other), _) => AuthzDecision::deny("authz.no-contract-procedure"),
            (Some(Reached::UndeclaredProcedure), None) => AuthzDecision::no_matching_rule(),
            (Some(Reached::UndeclaredProcedure), Some(fallback)) => {
                let decision = fallback.run(request).await?;
                if decision.is_by_a_rule { decision } else { AuthzDecision::no_matching_rule() }
            }
        })
    }

    fn contract_policy(&self) -> Option<&ContractPolicy> {
        Some(&self.0.policy)
    }
}

/// Enforces the access that procedures declare, and leaves all else to the path guard.
#[derive(Clone)]
#[must_use]
pub struct OverlayAuthorizer {
    policy: ContractPolicy,
    fallback: Option<Arc<dyn DynAuthorizer>>,
    is_internal: Arc<dyn Fn(&Principal) -> bool + Send + Sync>,
}

impl OverlayAuthorizer {
    /// The authorizer for `contract`. Fails if its access rules contradict themselves.
    pub fn new(contract: &Contract) -> Result<Self, ConfigError> {
        ContractPolicy::new(contract, false).map(Self::of)
    }

    fn of(policy: ContractPolicy) -> Self {
        Self {
            policy,
            fallback: None,
            is_internal: Arc::new(InternalCredential::is_internal_caller),
        }
    }

    /// Lets `fallback` decide for guarded paths without access metadata. Otherwise any principal passes.
    pub fn fallback(self, fallback: impl Authorizer) -> Self {
        Self { fallback: Some(Arc::new(fallback)), ..self }
    }

    /// Replaces [`InternalCredential::is_internal_caller`].
    pub fn internal_callers(
        self,
        is_internal: impl Fn(&Principal) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { is_internal: Arc::new(is_internal), ..self }
    }

    fn enforce(&self, access: &Access, principal: &Principal) -> AuthzDecision {
        if access.is_internal() && !(self.is_internal)(principal) {
            return AuthzDecision::deny("authz.internal-audience");
        }
        AuthzDecision::requiring(principal, access.scopes(), access.roles())
    }
}

impl Authorizer for OverlayAuthorizer {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        match (request.reached, &self.fallback) {
            (None, _) => Ok(AuthzDecision::deny(UNBOUND)),
            (Some(Reached::Declared(access)), _) => Ok(self.enforce(access, request.principal)),
            (Some(_), Some(fallback)) => fallback.run(request).await,
            (Some(_), None) => Ok(AuthzDecision::allow().by_default()),
        }
    }

    fn contract_policy(&self) -> Option<&ContractPolicy> {
        Some(&self.policy)
    }
}

impl fmt::Debug for OverlayAuthorizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.policy.fmt(f)
    }
}
