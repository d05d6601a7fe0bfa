//! Sessions that an auth service vouches for.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use netscript_client::HttpTransport;
use netscript_core::client::{Client, ClientError, ClientOptions, TransportErrorKind};

use super::{Authenticator, AuthnResult};
use crate::auth::{AuthnRequest, Principal, Scheme};
use crate::rpc_path::RpcPath;
use crate::schemars::JsonSchema;
use crate::{Access, BoxError, ConfigError, Date, Procedure};

/// Passes each request's bearer token to the `session` procedure of an auth service.
///
/// Nothing is cached, so a revoked session ends at once. While the auth service gives no clear
/// answer, requests get a 503.
///
/// ```no_run
/// # use netscript_service::{auth::BrowserAuthenticator, prelude::*};
/// let auth = AuthPolicy::guarded(BrowserAuthenticator::new("auth")?);
/// # Ok::<(), ConfigError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct BrowserAuthenticator {
    transport: HttpTransport,
    router_path: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(crate = "crate::schemars")]
struct Answer {
    authenticated: bool,
    session: Option<Session>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(crate = "crate::schemars")]
#[serde(rename_all = "camelCase")]
struct Session {
    state: String,
    subject: String,
    scopes: Vec<String>,
    roles: Vec<String>,
    claims: Map<String, Value>,
    expires_at: Date,
}

impl BrowserAuthenticator {
    /// Asks the service that [`HttpTransport::discover`] finds under this name, and fails if it
    /// finds none.
    pub fn new(service_name: &str) -> Result<Self, ConfigError> {
        Self::through(HttpTransport::discover(service_name)?)
    }

    /// Asks the service at `url`. Fails if [`HttpTransport::new`] refuses it.
    pub fn at(url: impl AsRef<str>) -> Result<Self, ConfigError> {
        Self::through(HttpTransport::new(url)?)
    }

    fn through(transport: HttpTransport) -> Result<Self, ConfigError> {
        let transport = transport.timeout(Duration::from_secs(10)).response_limit(1 << 20);
        Self { transport, router_path: String::new() }.router_name("auth")
    }

    /// Replaces `auth` in `/api/rpc/v1/auth/session`. Fails unless it is one path segment.
    pub fn router_name(self, name: &str) -> Result<Self, ConfigError> {
        let router_path = RpcPath::new(name).build()?;
        netscript_core::contract::RoutePath::parse(&router_path).map_err(ConfigError::new)?;
        Ok(Self { router_path, ..self })
    }

    /// Replaces the 10 s in which the auth service must answer.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { transport: self.transport.timeout(timeout), ..self }
    }

    /// Lets tokens travel over plain HTTP to another machine, for a network that you trust.
    pub fn allow_insecure_transport(self) -> Self {
        Self { transport: self.transport.allow_insecure_transport(), ..self }
    }
}

impl Authenticator for BrowserAuthenticator {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let Some(token) = request.bearer() else {
            return Ok(AuthnResult::missing_as("remote_session_bearer_missing"));
        };
        let auth =
            Client::new(self.transport.clone().bearer(token)).with_rpc_path(&self.router_path);
        // What the auth service wrote stays out of the errors: it could quote the token.
        match auth.call(Procedure::<(), Answer>::new("session"), ()).await {
            Ok(answer) => answer.judge(),
            Err(ClientError::Remote(error))
                if error.is_defined() && error.code() == "UNAUTHORIZED" =>
            {
                Ok(AuthnResult::reject("remote_session_unauthorized"))
            }
            Err(ClientError::Transport(error)) if error.kind() != TransportErrorKind::Malformed => {
                Err(error.into())
            }
            Err(error) => Err(match error.status() {
                Some(status) => format!("The auth service answered {status}").into(),
                None => "The auth service's answer is not a session".into(),
            }),
        }
    }

    fn can_satisfy(&self, access: &Access) -> bool {
        !access.is_internal()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.transport.check_credentials()
    }
}

impl Answer {
    fn judge(self) -> Result<AuthnResult, BoxError> {
        let session =
            self.session.filter(|session| self.authenticated && session.state == "active");
        let Some(session) = session else {
            return Ok(AuthnResult::reject("remote_session_not_active"));
        };
        if session.expires_at <= Date::now() {
            return Ok(AuthnResult::reject("remote_session_expired"));
        }
        if session.subject.trim().is_empty() {
            return Err("The auth service's session has no subject".into());
        }
        Ok(AuthnResult::accept(
            Principal::new(session.subject)
                .with_scheme(Scheme::Bearer)
                .with_scopes(session.scopes)
                .with_roles(session.roles)
                .with_claims(session.claims)
                .with_expiry(session.expires_at),
        ))
    }
}
