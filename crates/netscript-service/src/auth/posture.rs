//! Holds a policy against the procedures that it is to serve.

use super::authorizers::{contradiction, policy_error};
use super::guard::is_open;
use super::policy::Waiver;
use super::sources::Sources;
use super::{AuthPolicy, Coverage, Guard};
use crate::routing::Procedures;
use crate::{Access, ConfigError};

impl AuthPolicy {
    /// The guard, or `None` if there is none. Fails if a procedure's access would go unenforced,
    /// or if nobody could ever have it.
    pub(crate) fn guard(&self, procedures: &Procedures) -> Result<Option<Guard>, ConfigError> {
        let coverage = self.guards.authorizer.as_ref().map(|it| it.covers()).unwrap_or_default();
        for served in procedures.iter() {
            if let Some((problem, remedy)) = self.problem(served.access.as_ref(), &coverage) {
                return Err(policy_error(format!(
                    "{problem}: {}. {remedy}",
                    served.procedure().name()
                )));
            }
        }
        coverage.check_against(procedures)?;
        let sources =
            Sources::new(self.guards.authenticator.iter().flat_map(|it| it.sources()).collect())?;
        let mut guard = Guard { policy: self.guards.clone(), coverage, sources };
        let mut undeclared = procedures.iter().filter(|served| served.access.is_none());
        guard.coverage.opens_undeclared = !guard.coverage.is_strict
            && undeclared
                .any(|it| procedures.paths_of(it).any(|path| !guard.guards_path(&path, true)));
        Ok(self.guards.is_installed().then_some(guard))
    }

    /// The procedures that declare `auth = required`, and that a public service lets anyone call.
    pub(crate) fn skipped<'a>(&self, procedures: &'a Procedures) -> Vec<&'a str> {
        let is_public = matches!(self.waiver, Some((Waiver::Public, _)));
        let skipped =
            procedures.iter().filter(|it| is_public && !it.access.as_ref().is_none_or(is_open));
        let mut names: Vec<_> = skipped.map(|served| served.procedure().name()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// What is wrong with serving a procedure that declares `access`, and what to do about it.
    fn problem(&self, access: Option<&Access>, coverage: &Coverage) -> Option<(&str, &str)> {
        const UNENFORCED: &str = "declared access is not enforced";
        const UNREACHABLE: &str = "no caller could ever be admitted";
        if let Some(problem) = access.and_then(contradiction) {
            return Some((problem, "Declare `auth = required`, or drop the requirement"));
        }
        let (access, authenticator) = match (&self.waiver, access, &self.guards.authenticator) {
            (Some((Waiver::Public, _)), Some(access), _)
                if !is_open(access) && *access != Access::required() =>
            {
                let remedy = "`AuthPolicy::public` would let anyone call it, whatever its scopes, \
                    roles and audience. Use `AuthPolicy::guarded(authenticator)`; or, if a gateway \
                    or the app that mounts this service enforces them, `AuthPolicy::guarded_by_host(reason)`";
                return Some((UNENFORCED, remedy));
            }
            (Some(_), ..) => return None,
            (None, None, _) if coverage.denies_undeclared => {
                let remedy = "It declares no access, which `ContractAuthorizer` denies. Declare \
                    `auth = none` or `auth = required`, or give the authorizer a `fallback`";
                return Some((UNREACHABLE, remedy));
            }
            (None, None, None) if coverage.is_strict => {
                return Some((UNREACHABLE, "Add an authenticator with `AuthPolicy::guarded`"));
            }
            (None, Some(access), None) if !access.is_anonymous() => {
                return Some((UNENFORCED, "Add `.with_auth(AuthPolicy::guarded(authenticator))`"));
            }
            (None, access, authenticator) => access.zip(authenticator.as_ref())?,
        };
        let grants = Access::required().with_scopes(access.scopes()).with_roles(access.roles());
        if !authenticator.satisfies(&grants) {
            return Some((
                UNREACHABLE,
                "The authenticator reads or grants no such scopes or roles",
            ));
        }
        let remedy = "Its audience is internal, and the authenticator accepts no such \
            credential. Add an `InternalCredential` that grants its scopes and roles, with \
            `CompositeAuthenticator`";
        let is_met = coverage.has_own_internal_callers() || authenticator.satisfies(access);
        (!is_met).then_some((UNREACHABLE, remedy))
    }
}
