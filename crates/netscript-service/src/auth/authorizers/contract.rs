//! The two authorizers that go by what a contract declares.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use netscript_core::contract::RoutePath;

use super::{Authorizer, AuthzDecision, Coverage, DynAuthorizer, contradiction, policy_error};
use crate::auth::{AuthzRequest, Principal};
use crate::{Access, BoxError, ConfigError, Contract};

/// Denies whatever declares no access, unless a rule of its fallback allows it.
#[derive(Clone, Debug)]
#[must_use]
pub struct ContractAuthorizer(OverlayAuthorizer);

impl ContractAuthorizer {
    /// The authorizer for `contract`. Fails if its access rules contradict themselves.
    pub fn new(contract: &Contract) -> Result<Self, ConfigError> {
        let mut overlay = OverlayAuthorizer::new(contract)?;
        overlay.coverage.is_strict = true;
        Ok(Self(overlay))
    }

    /// Lets a matching rule of `fallback` decide for procedures without access metadata.
    pub fn fallback(self, fallback: impl Authorizer) -> Self {
        Self(self.0.fallback(fallback))
    }

    /// See [`OverlayAuthorizer::internal_callers`].
    pub fn internal_callers(
        self,
        is_internal: impl Fn(&Principal) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.internal_callers(is_internal))
    }

    /// Declares the access to a raw route, for every method of exactly this path. It always needs
    /// a principal, so a declaration never makes a path public. Fails if the path is not exact and
    /// absolute or was declared before, or if `access` needs no principal.
    pub fn raw_route(mut self, path: &str, access: Access) -> Result<Self, ConfigError> {
        self.0.coverage.declare_raw_route(path, access)?;
        Ok(self)
    }
}

impl Authorizer for ContractAuthorizer {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        Ok(match (self.0.by_declaration(request)?, request.procedure, &self.0.fallback) {
            (Some(decision), ..) => decision,
            (None, None, _) => AuthzDecision::deny("authz.no-contract-procedure"),
            (None, Some(_), None) => AuthzDecision::no_matching_rule(),
            (None, Some(_), Some(fallback)) => {
                let decision = fallback.run(request).await?;
                if decision.is_by_a_rule { decision } else { AuthzDecision::no_matching_rule() }
            }
        })
    }

    fn coverage(&self) -> Coverage {
        Coverage { denies_undeclared: self.0.fallback.is_none(), ..self.0.coverage() }
    }
}

/// Leaves whatever declares no access to the path guard, and to its fallback.
#[derive(Clone)]
#[must_use]
pub struct OverlayAuthorizer {
    coverage: Coverage,
    fallback: Option<Arc<dyn DynAuthorizer>>,
}

impl OverlayAuthorizer {
    /// The authorizer for `contract`. Fails if its access rules contradict themselves.
    pub fn new(contract: &Contract) -> Result<Self, ConfigError> {
        let mut by_route = HashMap::new();
        for procedure in contract.procedures() {
            if let Some(problem) = procedure.access().and_then(contradiction) {
                return Err(policy_error(format!("{problem}: {}", procedure.name())));
            }
            let route = (procedure.method(), RoutePath::of(procedure)?.pattern());
            let first = by_route.entry(route).or_insert(procedure);
            if first.access() != procedure.access() {
                return Err(policy_error(format!(
                    "procedures with different access share an OpenAPI route: {}, {}",
                    first.name(),
                    procedure.name()
                )));
            }
        }
        let declared =
            contract.procedures().iter().map(|it| (it.name().into(), it.access().cloned()));
        Ok(Self {
            coverage: Coverage { declared: declared.collect(), ..Coverage::default() },
            fallback: None,
        })
    }

    /// Lets `fallback` decide for guarded paths without access metadata. Otherwise any principal passes.
    pub fn fallback(self, fallback: impl Authorizer) -> Self {
        Self { fallback: Some(Arc::new(fallback)), ..self }
    }

    /// Says who may call internal procedures, in place of
    /// [`InternalCredential::is_internal_caller`](crate::auth::InternalCredential::is_internal_caller).
    pub fn internal_callers(
        mut self,
        is_internal: impl Fn(&Principal) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.coverage.is_internal = Some(Arc::new(is_internal));
        self
    }

    /// The decision that needs no fallback, if there is one.
    fn by_declaration(&self, request: AuthzRequest<'_>) -> Result<Option<AuthzDecision>, BoxError> {
        if request.coverage.is_some_and(|known| !self.coverage.is_within(known)) {
            return Err("a raw route or a procedure is open to anyone: the authorizer that wraps \
                `ContractAuthorizer` must return its `coverage()`"
                .into());
        }
        let own = || self.coverage.raw_route(request.path).filter(|_| request.procedure.is_none());
        let is_unbound = request.coverage.is_none() && request.procedure.is_none();
        Ok(match own().or(request.access) {
            Some(access) => Some(self.coverage.enforce(access, request.principal)),
            None => is_unbound.then(|| AuthzDecision::deny("authz.contract-policy-unbound")),
        })
    }
}

impl Authorizer for OverlayAuthorizer {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        match (self.by_declaration(request)?, &self.fallback) {
            (Some(decision), _) => Ok(decision),
            (None, Some(fallback)) => fallback.run(request).await,
            (None, None) => Ok(AuthzDecision::allow().by_default()),
        }
    }

    fn coverage(&self) -> Coverage {
        self.coverage.clone()
    }
}

impl fmt::Debug for OverlayAuthorizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.coverage.fmt(f)
    }
}
