//! Authenticates a call, and enforces the access that is declared for it.

use std::borrow::Cow;
use std::sync::Arc;

use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, StatusCode};

use super::sources::Sources;
use super::{Admission, AuthnRequest, AuthzRequest, Coverage, GuardedPolicy, Principal};
use crate::routing::path::below;
use crate::routing::{DOCS_PATH, Procedures, Route, Routes, Target};
use crate::support::refusal::Refusal;
use crate::support::unwind::{caught, describe};
use crate::{Access, Authentication, BoxError};

const CROSS_SITE: &str = "cross-site-request";

static ANYONE: Access = Access::anonymous();
static ANY_PRINCIPAL: Access = Access::required();

pub(crate) struct Guard {
    pub(super) policy: GuardedPolicy,
    pub(super) coverage: Coverage,
    pub(crate) sources: Sources,
}

impl Guard {
    /// Authenticators read `credentials`.
    pub(crate) async fn admit(
        &self,
        routes: &Routes,
        route: &Route,
        credentials: &HeaderMap,
        admission: &mut Admission,
    ) -> Result<(), Box<Refusal>> {
        admission.challenge.clone_from(&self.sources.challenge);
        // Another site must not sign the user in or out either.
        if routes.procedure(route).is_some() && self.sources.may_be_forged(route, credentials) {
            admission.fixed_cookies = Some(Arc::clone(&self.sources.cookies));
        }
        let access = self.declared_access(routes, route);
        let is_optional = match self.authentication(access, route) {
            Authentication::None => return Ok(()),
            needed => needed == Authentication::Optional,
        };
        let (method, path) = (routes.method_for_guards(route), route.path());
        let request = AuthnRequest::new(method, path, credentials);
        self.authenticate(request, route, is_optional, admission).await?;
        let Some(principal) = &admission.principal else { return Ok(()) };

        let Some((reason, cause)) = self.denial(routes, route, access, principal).await else {
            log_allowance("authz", route, principal);
            return Ok(());
        };
        log_denial("authz", route, Some(principal), &reason, cause);
        Err(Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", reason).explained())
    }

    /// Why a caller may not make a call, and the authorizer's error if that is why.
    async fn denial(
        &self,
        routes: &Routes,
        route: &Route,
        access: Option<&Access>,
        principal: &Principal,
    ) -> Option<(Cow<'static, str>, Option<BoxError>)> {
        if let Some(reason) = access.and_then(|it| self.coverage.enforce(it, principal).denial) {
            return Some((reason, None));
        }
        let authorizer = self.policy.authorizer.as_ref()?;
        let request = AuthzRequest {
            encoded_path: route.uri.path(),
            procedure: routes.procedure(route),
            access,
            coverage: Some(&self.coverage),
            ..AuthzRequest::new(principal, routes.method_for_guards(route), route.path())
        };
        match caught(async { authorizer.run(request).await }).await {
            Ok(decision) => Some((decision.denial?, None)),
            Err(cause) => Some(("authz.error".into(), Some(cause))),
        }
    }

    /// Whether [`admit`](Self::admit) would let this caller through.
    #[cfg(feature = "mcp")]
    pub(crate) async fn would_admit(
        &self,
        routes: &Routes,
        route: &Route,
        caller: &Principal,
    ) -> bool {
        let access = self.declared_access(routes, route);
        if self.authentication(access, route) == Authentication::None {
            return true;
        }
        let Some((reason, cause)) = self.denial(routes, route, access, caller).await else {
            return true;
        };
        if cause.is_some() {
            log_denial("authz", route, Some(caller), &reason, cause);
        }
        false
    }

    /// Whether the authorizer declares the access to a path, as it does for a raw route.
    #[cfg(feature = "mcp")]
    pub(crate) fn declares(&self, route: &Route) -> bool {
        self.coverage.raw_route(route.path()).is_some()
    }

    /// Whether any procedure needs a principal under the RPC mount that `route` is in.
    pub(crate) fn guards_any(&self, routes: &Routes, route: &Route) -> bool {
        routes.procedures.iter().any(|served| match &served.access {
            Some(access) => !is_open(access),
            None => self.coverage.is_strict || self.guards_path(route.path(), true),
        })
    }

    /// Whether a procedure needs a principal although its contract does not say so.
    pub(crate) fn guards_undeclared(&self, procedures: &Procedures) -> bool {
        let undeclared = procedures.iter().filter(|served| served.access.is_none());
        let mut paths = undeclared.flat_map(|served| procedures.paths_of(served));
        paths.any(|path| self.coverage.is_strict || self.guards_path(&path, true))
    }

    /// Refuses a request without a principal.
    pub(crate) async fn identify(
        &self,
        route: &Route,
        credentials: &HeaderMap,
        admission: &mut Admission,
    ) -> Result<(), Box<Refusal>> {
        let request = AuthnRequest::new(&route.method, route.path(), credentials);
        self.authenticate(request, route, false, admission).await
    }

    /// Whether a browser, which sends no credential, cannot open the docs.
    pub(crate) fn hides_docs(&self) -> bool {
        !self.policy.opens_docs && self.guards_path(DOCS_PATH, false)
    }

    fn declared_access<'a>(&'a self, routes: &'a Routes, route: &Route) -> Option<&'a Access> {
        let procedures = &routes.procedures;
        if let Target::Procedure(found) = route.target {
            return procedures[found].access.as_ref();
        }
        if matches!(route.target, Target::Raw(index) if routes.raw[index].guards_itself) {
            return Some(&ANYONE);
        }
        let is_path_of = |fits: fn(&Access) -> bool| {
            procedures.rest_where(route.uri.path(), |it| it.access.as_ref().is_some_and(fits))
        };
        // An internal procedure's path under another method gives away no more than the procedure.
        let internal = || procedures[is_path_of(Access::is_internal)?].access.as_ref();
        self.coverage.raw_route(route.path()).or_else(internal).or_else(|| match route.target {
            Target::Document if self.policy.opens_docs => Some(&ANYONE),
            // Whoever may know of a path is told which methods it takes.
            Target::Nothing if is_path_of(is_open).is_some() => Some(&ANYONE),
            Target::Nothing => is_path_of(|_| true).map(|_| &ANY_PRINCIPAL),
            _ => None,
        })
    }

    fn authentication(&self, access: Option<&Access>, route: &Route) -> Authentication {
        let is_procedure = matches!(route.target, Target::Procedure(_));
        match access {
            Some(access) => access.authentication().unwrap_or(Authentication::Required),
            None if is_procedure && self.coverage.is_strict => Authentication::Required,
            None if self.guards_path(route.path(), is_procedure) => Authentication::Required,
            None => Authentication::None,
        }
    }

    /// The path guard. By default it follows procedures to a mount or an alias outside `/api`.
    pub(super) fn guards_path(&self, path: &str, is_procedure: bool) -> bool {
        let GuardedPolicy { protect, allow_anonymous, .. } = &self.policy;
        let covers = |prefixes: &[String], default| match prefixes {
            [] => below(default, path).is_some(),
            given => given.iter().any(|prefix| below(prefix, path).is_some()),
        };
        let is_protected = covers(protect, "/api") || (is_procedure && protect.is_empty());
        is_protected && !covers(allow_anonymous, "/health")
    }

    async fn authenticate(
        &self,
        request: AuthnRequest<'_>,
        route: &Route,
        is_optional: bool,
        admission: &mut Admission,
    ) -> Result<(), Box<Refusal>> {
        if admission.sender.is_some() {
            admission.principal = admission.sender.take();
            return Ok(());
        }
        let Some(authenticator) = &self.policy.authenticator else {
            return Err(unauthorized("authz", route, "missing-principal".into()));
        };
        let may_be_forged = self.sources.may_be_forged(route, request.headers());
        let others =
            may_be_forged.then(|| self.sources.without_cookies(request.headers())).flatten();
        let headers = others.as_deref().unwrap_or(request.headers());
        let mut request = AuthnRequest::new(request.method(), request.path(), headers);
        request.defended = Some(&self.sources.cookies);
        let result = caught(async { authenticator.run(request).await }).await.map_err(|cause| {
            log_denial("authn", route, None, "authn.error", Some(cause));
            Refusal::unavailable("Authentication service unavailable").explained()
        })?;
        match result.outcome {
            Ok(principal) => {
                log_allowance("authn", route, &principal);
                admission.principal = Some(principal);
                admission.response_headers = result.response_headers;
            }
            Err(_) if others.is_some() && result.is_missing => {
                log_denial("authn", route, None, CROSS_SITE, None);
                return Err(
                    Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", CROSS_SITE).explained()
                );
            }
            // A token that no authenticator recognises is a bad credential, and not a missing one.
            Err(_) if is_optional && result.is_missing && !self.sources.is_offered(request) => {}
            Err(reason) => {
                let mut headers = result.response_headers.into_iter();
                let own = headers.find(|(name, _)| name == WWW_AUTHENTICATE).map(|(_, own)| own);
                let challenge = own.unwrap_or_else(|| self.sources.challenge_for(request));
                return Err(
                    unauthorized("authn", route, reason).with_header(WWW_AUTHENTICATE, challenge)
                );
            }
        }
        admission.is_personal = true;
        Ok(())
    }
}

/// Whether a caller without a credential is let in.
pub(super) fn is_open(access: &Access) -> bool {
    matches!(access.authentication(), Some(Authentication::None | Authentication::Optional))
}

fn unauthorized(stage: &str, route: &Route, reason: Cow<'static, str>) -> Box<Refusal> {
    log_denial(stage, route, None, &reason, None);
    Refusal::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", reason).explained()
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
