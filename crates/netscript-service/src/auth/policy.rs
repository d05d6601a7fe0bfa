//! A service's posture.

use std::fmt;
use std::sync::Arc;

use super::authenticators::DynAuthenticator;
use super::authorizers::DynAuthorizer;
use super::{Authenticator, Authorizer};
use crate::ConfigError;

/// A service is either guarded, or public for a stated reason. There is no default.
#[derive(Clone, Debug)]
#[must_use]
pub struct AuthPolicy {
    pub(super) guards: GuardedPolicy,
    pub(super) public_reason: Option<String>,
}

impl AuthPolicy {
    /// Authenticates requests under `/api`, and procedures wherever they are mounted.
    pub fn guarded(authenticator: impl Authenticator) -> GuardedPolicy {
        GuardedPolicy { authenticator: Some(Arc::new(authenticator)), ..GuardedPolicy::none() }
    }

    /// Lets anyone call anything, whatever access the contract declares. `reason` says why that is
    /// right, for whoever searches the code, and must not be blank.
    pub fn public(reason: impl Into<String>) -> Self {
        Self { guards: GuardedPolicy::none(), public_reason: Some(reason.into()) }
    }

    /// What a builder starts with.
    pub(crate) const fn unstated() -> Self {
        Self { guards: GuardedPolicy::none(), public_reason: None }
    }

    pub(crate) fn set_authenticator(&mut self, authenticator: impl Authenticator) {
        self.guards.authenticator = Some(Arc::new(authenticator));
    }

    pub(crate) fn set_authorizer(&mut self, authorizer: impl Authorizer) {
        self.guards.authorizer = Some(Arc::new(authorizer));
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let Self { guards, public_reason } = self;
        let mut prefixes = guards.protect.iter().chain(&guards.allow_anonymous);
        Err(ConfigError::new(match public_reason {
            Some(reason) if reason.trim().is_empty() => {
                "Service auth requires guards, or a public posture with a nonblank reason".into()
            }
            Some(_) if guards.is_installed() => {
                "Service auth cannot be both guarded and public".into()
            }
            _ => match prefixes
                .find(|prefix| !prefix.starts_with('/') || prefix.contains(['*', '{']))
            {
                Some(prefix) => {
                    format!("the guard prefix {prefix:?} must be a plain path, like \"/api\"")
                }
                None => return Ok(()),
            },
        }))
    }
}

/// The guards of a service. It converts into an [`AuthPolicy`].
#[derive(Clone)]
#[must_use]
pub struct GuardedPolicy {
    pub(super) authenticator: Option<Arc<dyn DynAuthenticator>>,
    pub(super) authorizer: Option<Arc<dyn DynAuthorizer>>,
    pub(super) protect: Vec<String>,
    pub(super) allow_anonymous: Vec<String>,
}

impl GuardedPolicy {
    const fn none() -> Self {
        Self {
            authenticator: None,
            authorizer: None,
            protect: Vec::new(),
            allow_anonymous: Vec::new(),
        }
    }

    /// Sets the authorizer. A contract that declares protected access needs a
    /// [`ContractAuthorizer`](super::ContractAuthorizer) or an
    /// [`OverlayAuthorizer`](super::OverlayAuthorizer).
    pub fn authorizer(self, authorizer: impl Authorizer) -> Self {
        Self { authorizer: Some(Arc::new(authorizer)), ..self }
    }

    /// Guards these path prefixes instead of `/api`. An empty list means the default.
    pub fn protect(self, prefixes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { protect: prefixes.into_iter().map(Into::into).collect(), ..self }
    }

    /// Exempts these path prefixes instead of `/health`. An empty list means the default.
    pub fn allow_anonymous(self, prefixes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allow_anonymous: prefixes.into_iter().map(Into::into).collect(), ..self }
    }

    pub(super) const fn is_installed(&self) -> bool {
        self.authenticator.is_some() || self.authorizer.is_some()
    }
}

impl From<GuardedPolicy> for AuthPolicy {
    fn from(guards: GuardedPolicy) -> Self {
        Self { guards, public_reason: None }
    }
}

impl fmt::Debug for GuardedPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuardedPolicy")
            .field("protect", &self.protect)
            .field("allow_anonymous", &self.allow_anonymous)
            .finish_non_exhaustive()
    }
}
