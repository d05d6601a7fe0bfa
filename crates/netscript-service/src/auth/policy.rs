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
    /// Why there are no guards.
    pub(super) waiver: Option<(Waiver, String)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Waiver {
    Public,
    Host,
}

impl AuthPolicy {
    /// Enforces the access that each procedure declares. One that declares none, and anything
    /// else under `/api`, needs a principal.
    pub fn guarded(authenticator: impl Authenticator) -> GuardedPolicy {
        GuardedPolicy { authenticator: Some(Arc::new(authenticator)), ..GuardedPolicy::none() }
    }

    /// Lets anyone call anything. `reason` says why that is right, for whoever searches the code,
    /// and must not be blank.
    ///
    /// A procedure with scopes, roles or the internal audience fails the build. Plain
    /// `auth = required` is skipped, and the start-up log names those procedures.
    pub fn public(reason: impl Into<String>) -> Self {
        Self { guards: GuardedPolicy::none(), waiver: Some((Waiver::Public, reason.into())) }
    }

    /// Leaves all declared access to a gateway, or to the app that mounts this service. Nothing is
    /// enforced here, and no call has a principal. `reason` names those guards.
    pub fn guarded_by_host(reason: impl Into<String>) -> Self {
        Self { guards: GuardedPolicy::none(), waiver: Some((Waiver::Host, reason.into())) }
    }

    /// What a builder starts with.
    pub(crate) const fn unstated() -> Self {
        Self { guards: GuardedPolicy::none(), waiver: None }
    }

    pub(crate) fn set_authenticator(&mut self, authenticator: impl Authenticator) {
        self.guards.authenticator = Some(Arc::new(authenticator));
    }

    pub(crate) const fn has_authenticator(&self) -> bool {
        self.guards.authenticator.is_some()
    }

    /// Whether callers need a credential, or there is a stated reason why not.
    #[cfg(feature = "mcp")]
    pub(crate) const fn is_stated(&self) -> bool {
        self.has_authenticator() || self.waiver.is_some()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn issuers(&self) -> Vec<String> {
        self.guards.authenticator.iter().flat_map(|it| it.issuer_urls()).collect()
    }

    pub(crate) const fn is_left_to_a_host(&self) -> bool {
        matches!(self.waiver, Some((Waiver::Host, _)))
    }

    pub(crate) fn set_authorizer(&mut self, authorizer: impl Authorizer) {
        self.guards.authorizer = Some(Arc::new(authorizer));
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let Self { guards, waiver } = self;
        guards.authenticator.iter().try_for_each(|authenticator| authenticator.validate())?;
        let mut prefixes = guards.protect.iter().chain(&guards.allow_anonymous);
        Err(ConfigError::new(match waiver {
            Some((_, reason)) if reason.trim().is_empty() => {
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
    pub(super) opens_docs: bool,
}

impl GuardedPolicy {
    const fn none() -> Self {
        Self {
            authenticator: None,
            authorizer: None,
            protect: Vec::new(),
            allow_anonymous: Vec::new(),
            opens_docs: false,
        }
    }

    /// Lets anyone read the docs page and the OpenAPI document.
    pub fn public_docs(self) -> Self {
        Self { opens_docs: true, ..self }
    }

    /// Sets an authorizer, which is asked about each caller that has the declared access.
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
        Self { guards, waiver: None }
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
