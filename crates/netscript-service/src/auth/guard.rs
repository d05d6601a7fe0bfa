//! The authentication and authorization stages.

use http::header::SET_COOKIE;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::authorizers::policy_error;
use super::{AuthPolicy, AuthnRequest, AuthzRequest, GuardedPolicy, Principal};
use crate::responses::Refusal;
use crate::routing::path::below;
use crate::routing::{Procedures, Route, Routes};
use crate::unwind::{caught, describe};
use crate::{BoxError, ConfigError, ProcedureInfo};

pub(crate) struct Guard(GuardedPolicy);

/// What authentication has found, whether or not authorization then lets the request pass.
#[derive(Clone, Default)]
pub(crate) struct Admission {
    pub(crate) principal: Option<Principal>,
    response_headers: Vec<(HeaderName, HeaderValue)>,
}

impl Guard {
    /// `None` if nothing is guarded. Fails unless all declared access is enforced or waived.
    pub(crate) fn new(
        auth: AuthPolicy,
        procedures: &Procedures,
    ) -> Result<Option<Self>, ConfigError> {
        if auth.public_reason.is_some() {
            return Ok(None);
        }
        let policy = auth.guards.authorizer.as_ref().and_then(|authorizer| authorizer.policy());
        let is_enforced = |procedure: &&ProcedureInfo| match policy {
            Some(policy) => policy.agrees_on(procedure),
            None => procedure.access().is_none_or(crate::Access::is_anonymous),
        };
        if let Some(procedure) = procedures.iter().find(|procedure| !is_enforced(procedure)) {
            return Err(policy_error(format!(
                "declared access is not enforced: {}. Add \
                 `.authorizer(ContractAuthorizer::new(router.contract())?)` to a guarded policy, \
                 with the router that is served, or record `AuthPolicy::public(reason)`",
                procedure.name()
            )));
        }
        policy.map(|policy| policy.check_raw_routes(procedures)).transpose()?;
        Ok(auth.guards.is_installed().then_some(Self(auth.guards)))
    }

    pub(crate) async fn admit(
        &self,
        routes: &Routes,
        route: &Route,
        headers: &HeaderMap,
        admission: &mut Admission,
    ) -> Result<(), Box<Refusal>> {
        let procedure = routes.procedure(route).map(|served| &**served.endpoint.procedure());
        let policy = self.0.authorizer.as_ref().and_then(|authorizer| authorizer.policy());
        let reached = policy.map(|policy| policy.reached(&routes.procedures, route));
        let declared =
            policy.zip(reached).and_then(|(policy, reached)| policy.needs_principal(reached));
        if !declared.unwrap_or_else(|| self.guards(route.path(), procedure.is_some())) {
            return Ok(());
        }

        let unauthorized = |reason| Refusal::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", reason);
        let Some(authenticator) = &self.0.authenticator else {
            log_denial("authz", route, None, "missing-principal", None);
            return Err(unauthorized("missing-principal".into()));
        };
        let request = AuthnRequest::new(&route.method, route.path(), headers);
        let result = caught(async { authenticator.run(request).await }).await.map_err(|cause| {
            log_denial("authn", route, None, "authn.error", Some(cause));
            Refusal::unavailable("Authentication service unavailable")
        })?;
        let principal = result.outcome.map_err(|reason| {
            log_denial("authn", route, None, &reason, None);
            unauthorized(reason)
        })?;
        admission.response_headers = result.response_headers;
        let principal = &*admission.principal.insert(principal);
        log_allowance("authn", route, principal);

        let Some(authorizer) = &self.0.authorizer else { return Ok(()) };
        let (method, path, encoded_path) = (&route.method, route.path(), route.uri.path());
        let request = AuthzRequest { principal, method, path, encoded_path, procedure, reached };
        let (denial, cause) = match caught(async { authorizer.run(request).await }).await {
            Ok(decision) => (decision.denial, None),
            Err(cause) => (Some("authz.error".into()), Some(cause)),
        };
        let Some(reason) = denial else {
            log_allowance("authz", route, principal);
            return Ok(());
        };
        log_denial("authz", route, Some(principal), &reason, cause);
        Err(Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", reason))
    }

    /// The path guard. By default it follows procedures to a mount or an alias outside `/api`.
    pub(crate) fn guards(&self, path: &str, is_procedure: bool) -> bool {
        let covers = |prefixes: &[String], default| match prefixes {
            [] => below(default, path).is_some(),
            given => given.iter().any(|prefix| below(prefix, path).is_some()),
        };
        let is_protected =
            covers(&self.0.protect, "/api") || (is_procedure && self.0.protect.is_empty());
        is_protected && !covers(&self.0.allow_anonymous, "/health")
    }
}

impl Admission {
    /// Moves the authenticator's headers to a response. A cookie that the handler set comes later, and wins.
    pub(crate) fn decorate(&mut self, response: &mut HeaderMap) {
        if self.response_headers.is_empty() {
            return;
        }
        let later: Vec<_> = response.get_all(SET_COOKIE).iter().cloned().collect();
        response.remove(SET_COOKIE);
        let later = later.into_iter().map(|cookie| (SET_COOKIE, cookie));
        for (name, value) in self.response_headers.drain(..).chain(later) {
            if name != SET_COOKIE {
                response.insert(name, value);
            } else if !response.get_all(&name).iter().any(|known| *known == value) {
                response.append(name, value);
            }
        }
    }
}

fn log_allowance(stage: &str, route: &Route, principal: &Principal) {
    tracing::debug!(
        stage,
        decision = "allow",
        method = route.method.as_str(),
        path = route.path(),
        scheme = principal.scheme().as_str(),
        subjectHash = principal.subject_hash(),
        "auth decision allow"
    );
}

fn log_denial(
    stage: &str,
    route: &Route,
    principal: Option<&Principal>,
    reason: &str,
    cause: Option<BoxError>,
) {
    tracing::warn!(
        stage,
        decision = "deny",
        method = route.method.as_str(),
        path = route.path(),
        scheme = principal.map(|principal| principal.scheme().as_str()),
        reason,
        subjectHash = principal.map(Principal::subject_hash),
        error = cause.map(|cause| describe(&*cause)),
        "auth decision deny"
    );
}
