//! Who is calling, and whether they may.
//!
//! An [`Authenticator`] turns a request into a [`Principal`]. An [`AuthPolicy`] puts it in front of
//! a service, which then enforces what each procedure declares. An [`Authorizer`] can add rules.
//!
//! ```
//! use netscript_service::auth::StaticCredentials;
//! use netscript_service::prelude::*;
//!
//! # let (router, token) = (Router::new(), "secret");
//! let tokens = StaticCredentials::new([(token, Principal::new("ci").with_scopes(["orders:read"]))]);
//! let auth = AuthPolicy::guarded(tokens).public_docs();
//! let app = define_service(router, ServiceOptions::new("orders", auth)).build()?;
//! # Ok::<(), ConfigError>(())
//! ```

mod admission;
mod authenticators;
mod authorizers;
mod guard;
mod policy;
mod posture;
mod request;
mod secret;
mod sources;

pub(crate) use admission::Admission;
#[cfg(feature = "client")]
pub use authenticators::BrowserAuthenticator;
pub use authenticators::{
    Authenticator, AuthnResult, CompositeAuthenticator, InternalCredential, StaticCredentials,
    TrustedHeader,
};
#[cfg(feature = "jwt")]
pub use authenticators::{JwtAlgorithm, JwtAuthenticator, JwtKeys, JwtSigner};
#[cfg(feature = "mcp")]
pub(crate) use authorizers::MISSING_SCOPE;
pub use authorizers::{
    Authorizer, AuthzDecision, Both, ContractAuthorizer, Coverage, OverlayAuthorizer,
    ScopeAuthorizer, ScopeRule,
};
pub(crate) use guard::Guard;
pub use policy::{AuthPolicy, GuardedPolicy};
pub use request::{AuthnRequest, AuthzRequest};
pub use secret::InstallationSecret;
pub(crate) use sources::Trust;

pub use crate::{CredentialSource, Principal, Scheme};
