use std::fmt;
use std::sync::Arc;

use super::{Authorizer, AuthzDecision};
use crate::BoxError;
use crate::auth::AuthzRequest;

/// Rules in order, of which the first that matches decides alone.
///
/// ```
/// # use netscript_service::auth::{ScopeAuthorizer, ScopeRule};
/// let admin = ScopeRule::when(|request| request.path().starts_with("/admin/")).roles(["admin"]);
/// let authorizer = ScopeAuthorizer::new([admin]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ScopeAuthorizer {
    rules: Vec<ScopeRule>,
    deny_by_default: bool,
}

impl ScopeAuthorizer {
    /// An authorizer that denies what no rule matches.
    pub fn new(rules: impl IntoIterator<Item = ScopeRule>) -> Self {
        Self { rules: rules.into_iter().collect(), deny_by_default: true }
    }

    /// Whether a request that no rule matches is denied.
    pub fn deny_by_default(self, deny_by_default: bool) -> Self {
        Self { deny_by_default, ..self }
    }
}

impl Authorizer for ScopeAuthorizer {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        Ok(match self.rules.iter().find(|rule| (rule.matches)(request)) {
            Some(rule) => AuthzDecision::requiring(request.principal, &rule.scopes, &rule.roles),
            None if self.deny_by_default => AuthzDecision::no_matching_rule(),
            None => AuthzDecision::allow().by_default(),
        })
    }
}

/// One rule of a [`ScopeAuthorizer`].
#[derive(Clone)]
#[must_use]
pub struct ScopeRule {
    matches: Arc<dyn Fn(AuthzRequest<'_>) -> bool + Send + Sync>,
    scopes: Vec<String>,
    roles: Vec<String>,
}

impl ScopeRule {
    /// A rule that allows the requests for which `matches` is true.
    pub fn when(matches: impl Fn(AuthzRequest<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self { matches: Arc::new(matches), scopes: Vec::new(), roles: Vec::new() }
    }

    /// Also requires all of these scopes.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Also requires all of these roles.
    pub fn roles(mut self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.extend(roles.into_iter().map(Into::into));
        self
    }
}

impl fmt::Debug for ScopeRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScopeRule(scopes {:?}, roles {:?})", self.scopes, self.roles)
    }
}
