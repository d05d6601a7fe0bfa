//! The authorizer port, and the authorizers that come with it.

mod contract;
mod coverage;
mod scope;

use std::borrow::Cow;

use futures_util::future::BoxFuture;

pub use contract::{ContractAuthorizer, OverlayAuthorizer};
pub use coverage::Coverage;
pub(super) use coverage::{contradiction, policy_error};
pub use scope::{ScopeAuthorizer, ScopeRule};

use super::{AuthzRequest, Principal};
use crate::BoxError;

/// What the reason of a denial has before the scope that the caller lacks.
pub(crate) const MISSING_SCOPE: &str = "authz.missing-scope:";

/// Adds rules to the declared access: it is asked only about callers that have that.
pub trait Authorizer: Send + Sync + 'static {
    /// Allows or denies the request. An error denies it too.
    fn authorize(
        &self,
        request: AuthzRequest<'_>,
    ) -> impl Future<Output = Result<AuthzDecision, BoxError>> + Send;

    /// An authorizer that allows what both this and `next` allow.
    fn and<Next: Authorizer>(self, next: Next) -> Both<Self, Next>
    where
        Self: Sized,
    {
        Both(self, next)
    }

    /// What the service must know before a request. An authorizer that wraps another returns
    /// `self.inner.coverage()`; any other needs nothing here.
    fn coverage(&self) -> Coverage {
        Coverage::default()
    }
}

/// [`Authorizer`] as a trait object.
pub(super) trait DynAuthorizer: Send + Sync {
    fn run<'a>(
        &'a self,
        request: AuthzRequest<'a>,
    ) -> BoxFuture<'a, Result<AuthzDecision, BoxError>>;

    fn covers(&self) -> Coverage;
}

impl<A: Authorizer> DynAuthorizer for A {
    fn run<'a>(
        &'a self,
        request: AuthzRequest<'a>,
    ) -> BoxFuture<'a, Result<AuthzDecision, BoxError>> {
        Box::pin(self.authorize(request))
    }

    fn covers(&self) -> Coverage {
        self.coverage()
    }
}

/// An authorizer's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct AuthzDecision {
    pub(super) denial: Option<Cow<'static, str>>,
    is_by_a_rule: bool,
}

impl AuthzDecision {
    /// The request may go on.
    pub const fn allow() -> Self {
        Self { denial: None, is_by_a_rule: true }
    }

    /// A 403 whose message, which the client sees, is `reason`.
    pub fn deny(reason: impl Into<Cow<'static, str>>) -> Self {
        Self { denial: Some(reason.into()), is_by_a_rule: true }
    }

    /// Denies because none of the authorizer's rules applies.
    pub fn no_matching_rule() -> Self {
        Self::deny("authz.no-matching-rule").by_default()
    }

    /// Says that this is only the default, for when no rule applies. A [`ContractAuthorizer`]
    /// never takes its fallback's default.
    pub fn by_default(self) -> Self {
        Self { is_by_a_rule: false, ..self }
    }

    /// The reason, if the request is denied.
    pub fn denial(&self) -> Option<&str> {
        self.denial.as_deref()
    }

    /// Requires all of the scopes, then all of the roles.
    fn requiring(principal: &Principal, scopes: &[String], roles: &[String]) -> Self {
        if let Some(scope) = scopes.iter().find(|scope| !principal.has_scope(scope)) {
            Self::deny(format!("{MISSING_SCOPE}{scope}"))
        } else if let Some(role) = roles.iter().find(|role| !principal.has_role(role)) {
            Self::deny(format!("authz.missing-role:{role}"))
        } else {
            Self::allow()
        }
    }
}

/// Two authorizers that must both allow. See [`Authorizer::and`].
#[derive(Clone, Debug)]
pub struct Both<First, Second>(First, Second);

impl<First: Authorizer, Second: Authorizer> Authorizer for Both<First, Second> {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        let first = self.0.authorize(request).await?;
        if first.denial.is_some() {
            return Ok(first);
        }
        let second = self.1.authorize(request).await?;
        Ok(AuthzDecision { is_by_a_rule: first.is_by_a_rule || second.is_by_a_rule, ..second })
    }

    fn coverage(&self) -> Coverage {
        self.0.coverage().and(self.1.coverage())
    }
}
