//! Who is calling, and whether they may.
//!
//! An [`Authenticator`] turns a request into a [`Principal`]. An [`Authorizer`] decides whether
//! that principal may go on. An [`AuthPolicy`] puts them in front of a service.
//!
//! ```
//! use netscript_service::auth::StaticCredentials;
//! use netscript_service::prelude::*;
//!
//! # let (router, token) = (Router::new(), "secret");
//! let tokens = StaticCredentials::new([(token, Principal::new("ci").with_scopes(["orders:read"]))]);
//! let auth = AuthPolicy::guarded(tokens).authorizer(ContractAuthorizer::new(router.contract())?);
//! let app = define_service(router, ServiceOptions::new("orders", auth)).build()?;
//! # Ok::<(), ConfigError>(())
//! ```

mod authenticators;
mod authorizers;
#[cfg(feature = "client")]
mod browser;
mod guard;
mod policy;
mod request;
mod secret;

pub use authenticators::{
    Authenticator, AuthnResult, CompositeAuthenticator, InternalCredential, StaticCredentials,
    TrustedHeader,
};
#[cfg(feature = "jwt")]
pub use authenticators::{JwtAlgorithm, JwtAuthenticator, JwtKeys};
pub use authorizers::{
    Authorizer, AuthzDecision, Both, ContractAuthorizer, OverlayAuthorizer, ScopeAuthorizer,
    ScopeRule,
};
#[cfg(feature = "client")]
pub use browser::BrowserAuthenticator;
pub(crate) use guard::{Admission, Guard};
pub use policy::{AuthPolicy, GuardedPolicy};
pub use request::{AuthnRequest, AuthzRequest};
pub use secret::InstallationSecret;

pub use crate::{Principal, Scheme};
