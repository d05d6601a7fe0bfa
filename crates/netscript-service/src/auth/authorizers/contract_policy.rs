//! The access that a contract declares, checked and ready to enforce.

use std::collections::HashMap;
use std::fmt::Display;

use netscript_core::contract::RoutePath;

use crate::routing::{Procedures, Route, Target};
use crate::{Access, Authentication, ConfigError, Contract, ProcedureInfo};

#[derive(Clone, Debug)]
#[allow(unreachable_pub)] // A hidden method of `Authorizer` names it.
pub struct ContractPolicy {
    access_by_name: HashMap<String, Option<Access>>,
    /// By path, without trailing slashes.
    raw_routes: HashMap<String, Access>,
    /// Whether procedures without access metadata are governed too.
    is_strict: bool,
}

/// What a request reaches, as far as a contract's policy cares.
#[derive(Clone, Copy, Debug)]
pub(in crate::auth) enum Reached<'a> {
    /// A procedure or a raw route with declared access.
    Declared(&'a Access),
    UndeclaredProcedure,
    Other,
}

pub(in crate::auth) fn policy_error(problem: impl Display) -> ConfigError {
    ConfigError::new(format!("[netscript.service.contract-policy] {problem}"))
}

impl ContractPolicy {
    pub(super) fn new(contract: &Contract, is_strict: bool) -> Result<Self, ConfigError> {
        let mut by_route: HashMap<_, &ProcedureInfo> = HashMap::new();
        for procedure in contract.procedures() {
            if let Some(problem) = procedure.access().and_then(unsupported) {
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
        let access =
            contract.procedures().iter().map(|p| (p.name().to_owned(), p.access().cloned()));
        Ok(Self { access_by_name: access.collect(), raw_routes: HashMap::new(), is_strict })
    }

    pub(super) fn declare_raw_route(
        &mut self,
        path: &str,
        access: Access,
    ) -> Result<(), ConfigError> {
        let problem = if !path.starts_with('/') || path.contains(['*', ':', '{', '}', '?', '#']) {
            "is not an exact absolute path"
        } else if unsupported(&access).is_some() || access.is_anonymous() {
            "must require authentication"
        } else if self.raw_routes.insert(path.trim_end_matches('/').to_owned(), access).is_some() {
            "is declared more than once"
        } else {
            return Ok(());
        };
        Err(policy_error(format!("invalid raw route: {path} {problem}")))
    }

    /// Whether this policy was made from a contract that says the same about `procedure`.
    pub(in crate::auth) fn agrees_on(&self, procedure: &ProcedureInfo) -> bool {
        match self.access_by_name.get(procedure.name()) {
            Some(access) => access.as_ref() == procedure.access(),
            None => procedure.access().is_none_or(Access::is_anonymous),
        }
    }

    pub(in crate::auth) fn check_raw_routes(
        &self,
        procedures: &Procedures,
    ) -> Result<(), ConfigError> {
        let overlaps = |path: &&String| {
            procedures.rpc_mount_of(path).is_some()
                || procedures.rest_where(path, |_| true).is_some()
        };
        match self.raw_routes.keys().filter(overlaps).min() {
            Some(path) => {
                Err(policy_error(format!("raw route overlaps the contract projection: {path}")))
            }
            None => Ok(()),
        }
    }

    pub(in crate::auth) fn reached<'a>(
        &'a self,
        procedures: &'a Procedures,
        route: &Route,
    ) -> Reached<'a> {
        if let Target::Procedure(found) = route.target {
            return procedures[found]
                .access
                .as_ref()
                .map_or(Reached::UndeclaredProcedure, Reached::Declared);
        }
        // An internal procedure's path under another method gives away no more than the procedure.
        let internal = || {
            let path = route.uri.path();
            let found =
                procedures.rest_where(path, |p| p.access.as_ref().is_some_and(Access::is_internal));
            procedures[found?].access.as_ref()
        };
        let raw = self.raw_routes.get(route.path().trim_end_matches('/'));
        raw.or_else(internal).map_or(Reached::Other, Reached::Declared)
    }

    /// Whether the caller must authenticate, or `None` to leave that to the path guard.
    pub(in crate::auth) fn needs_principal(&self, reached: Reached<'_>) -> Option<bool> {
        match reached {
            Reached::Declared(access) => Some(!access.is_anonymous()),
            Reached::UndeclaredProcedure => self.is_strict.then_some(true),
            Reached::Other => None,
        }
    }
}

fn unsupported(access: &Access) -> Option<&'static str> {
    if access.authentication() == Some(Authentication::Optional) {
        Some("optional authentication is unsupported")
    } else if !access.is_anonymous() {
        None
    } else if access.is_internal() {
        Some("an internal audience cannot be anonymous")
    } else {
        let has_requirements = !access.scopes().is_empty() || !access.roles().is_empty();
        has_requirements.then_some("anonymous access cannot require scopes or roles")
    }
}
