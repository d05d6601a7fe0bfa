//! What an authorizer adds to the access that procedures declare.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::AuthzDecision;
use crate::auth::guard::is_open;
use crate::auth::{InternalCredential, Principal};
use crate::routing::Procedures;
use crate::{Access, ConfigError};

type IsInternal = Arc<dyn Fn(&Principal) -> bool + Send + Sync>;

/// What the service must know of an authorizer before a request: the raw routes that it declares,
/// who its internal callers are, and whether it governs procedures that declare nothing.
/// See [`Authorizer::coverage`](super::Authorizer::coverage).
#[derive(Clone, Default)]
pub struct Coverage {
    /// By path, without trailing slashes.
    pub(super) raw_routes: BTreeMap<String, Access>,
    /// What the authorizer's contract declares, by procedure.
    pub(super) declared: BTreeMap<String, Option<Access>>,
    pub(super) is_internal: Option<IsInternal>,
    /// Whether a procedure that declares nothing needs a principal on every path.
    pub(in crate::auth) is_strict: bool,
    /// Whether such a procedure is denied to all.
    pub(in crate::auth) denies_undeclared: bool,
    /// Whether the service, as it was built, lets anyone call such a procedure.
    pub(in crate::auth) opens_undeclared: bool,
}

impl Coverage {
    pub(super) fn and(mut self, mut other: Self) -> Self {
        other.raw_routes.append(&mut self.raw_routes);
        other.declared.append(&mut self.declared);
        Self {
            is_internal: self.is_internal.or(other.is_internal),
            is_strict: self.is_strict || other.is_strict,
            denies_undeclared: self.denies_undeclared || other.denies_undeclared,
            ..other
        }
    }

    /// Whether a service that was built with `known` guards all that this asks it to.
    pub(super) fn is_within(&self, known: &Self) -> bool {
        !(self.is_strict && known.opens_undeclared)
            && self.raw_routes.keys().all(|path| known.raw_routes.contains_key(path))
    }

    pub(in crate::auth) fn enforce(&self, access: &Access, caller: &Principal) -> AuthzDecision {
        let is_internal =
            self.is_internal.as_deref().unwrap_or(&InternalCredential::is_internal_caller);
        if access.is_internal() && !is_internal(caller) {
            return AuthzDecision::deny("authz.internal-audience");
        }
        AuthzDecision::requiring(caller, access.scopes(), access.roles())
    }

    pub(in crate::auth) const fn has_own_internal_callers(&self) -> bool {
        self.is_internal.is_some()
    }

    pub(in crate::auth) fn raw_route(&self, path: &str) -> Option<&Access> {
        self.raw_routes.get(path.trim_end_matches('/'))
    }

    pub(super) fn declare_raw_route(
        &mut self,
        path: &str,
        access: Access,
    ) -> Result<(), ConfigError> {
        let problem = if !path.starts_with('/') || path.contains(['*', ':', '{', '}', '?', '#']) {
            "is not an exact absolute path"
        } else if is_open(&access) {
            "must require authentication"
        } else if self.raw_routes.insert(path.trim_end_matches('/').to_owned(), access).is_some() {
            "is declared more than once"
        } else {
            return Ok(());
        };
        Err(policy_error(format!("invalid raw route: {path} {problem}")))
    }

    pub(in crate::auth) fn check_against(
        &self,
        procedures: &Procedures,
    ) -> Result<(), ConfigError> {
        let differing = procedures.iter().map(|served| served.procedure()).find(|served| {
            self.declared.get(served.name()).is_some_and(|it| it.as_ref() != served.access())
        });
        if let Some(name) = differing.map(|served| served.name()) {
            return Err(policy_error(format!(
                "declared access is not enforced: {name}. The authorizer's contract is not the one that is served"
            )));
        }
        let overlapping = self.raw_routes.keys().find(|path| {
            procedures.rpc_mount_of(path).is_some()
                || procedures.rest_where(path, |_| true).is_some()
        });
        overlapping.map_or(Ok(()), |path| {
            Err(policy_error(format!("raw route overlaps the contract projection: {path}")))
        })
    }
}

impl fmt::Debug for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coverage").field("raw_routes", &self.raw_routes).finish_non_exhaustive()
    }
}

pub(in crate::auth) fn policy_error(problem: impl Display) -> ConfigError {
    ConfigError::new(format!("[netscript.service.contract-policy] {problem}"))
}

/// How `access` lets anyone in and also keeps some out, if it does.
pub(in crate::auth) fn contradiction(access: &Access) -> Option<&'static str> {
    if !is_open(access) {
        None
    } else if access.is_internal() {
        Some("an internal audience cannot be anonymous")
    } else {
        let has_requirements = !access.scopes().is_empty() || !access.roles().is_empty();
        has_requirements.then_some("anonymous access cannot require scopes or roles")
    }
}
