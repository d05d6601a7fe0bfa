use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::Date;

/// An authenticated caller. Clones are cheap.
///
/// ```
/// # use netscript_contract::Principal;
/// let ada = Principal::new("user:ada").with_scopes(["orders:read"]).with_claim("tenant", "acme");
/// assert!(ada.has_scope("orders:read"));
/// assert_eq!(ada.claims()["tenant"], "acme");
/// ```
#[derive(Clone, Debug, JsonSchema)]
#[schemars(description = "An authenticated caller.", transparent)]
#[must_use]
pub struct Principal(Arc<Identity>);

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(inline)]
struct Identity {
    subject: String,
    scopes: Vec<String>,
    roles: Vec<String>,
    scheme: Scheme,
    claims: Map<String, Value>,
    #[serde(skip)]
    expires_at: Option<Date>,
    #[serde(skip)]
    extensions: http::Extensions,
    #[serde(skip)]
    subject_hash: OnceLock<String>,
}

/// How a principal was authenticated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scheme {
    /// `Authorization: Bearer`.
    Bearer,
    /// `X-API-Key`.
    ApiKey,
    /// A header set by a trusted gateway.
    TrustedHeader,
    /// Anything else.
    Custom,
}

impl Scheme {
    /// The name in logs and JSON.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Bearer => "bearer",
            Self::ApiKey => "api-key",
            Self::TrustedHeader => "trusted-header",
            Self::Custom => "custom",
        }
    }
}

impl Principal {
    /// A principal with nothing granted and the scheme [`Scheme::Custom`].
    pub fn new(subject: impl Into<String>) -> Self {
        Self(Arc::new(Identity {
            subject: subject.into(),
            scopes: Vec::new(),
            roles: Vec::new(),
            scheme: Scheme::Custom,
            claims: Map::new(),
            expires_at: None,
            extensions: http::Extensions::new(),
            subject_hash: OnceLock::new(),
        }))
    }

    fn edit(mut self, change: impl FnOnce(&mut Identity)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Grants scopes.
    pub fn with_scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.edit(|identity| identity.scopes.extend(scopes.into_iter().map(Into::into)))
    }

    /// Grants roles.
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.edit(|identity| identity.roles.extend(roles.into_iter().map(Into::into)))
    }

    /// Sets the scheme.
    pub fn with_scheme(self, scheme: Scheme) -> Self {
        self.edit(|identity| identity.scheme = scheme)
    }

    /// Adds a claim.
    pub fn with_claim(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.with_claims([(name.into(), value.into())])
    }

    /// Adds claims.
    pub fn with_claims(self, claims: impl IntoIterator<Item = (String, Value)>) -> Self {
        self.edit(|identity| identity.claims.extend(claims))
    }

    /// Says when the credential stops being accepted. The caller's streams end then.
    pub fn with_expiry(self, expires_at: Date) -> Self {
        self.edit(|identity| identity.expires_at = Some(expires_at))
    }

    /// When the credential stops being accepted, if that is known.
    pub fn expires_at(&self) -> Option<Date> {
        self.0.expires_at
    }

    /// Attaches a typed value, such as the user's row. It is never serialized, so one of a
    /// private type proves which authenticator made the principal.
    pub fn with_extension<T: Any + Clone + Send + Sync>(self, value: T) -> Self {
        self.edit(|identity| drop(identity.extensions.insert(value)))
    }

    /// Who the caller is.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// What stands for the subject in logs: the first 8 bytes of its SHA-256, in hex.
    pub fn subject_hash(&self) -> &str {
        self.0.subject_hash.get_or_init(|| {
            let digest = Sha256::digest(self.subject());
            let head = digest.first_chunk().copied().unwrap_or_default();
            format!("{:016x}", u64::from_be_bytes(head))
        })
    }

    /// The granted scopes.
    pub fn scopes(&self) -> &[String] {
        &self.0.scopes
    }

    /// The granted roles.
    pub fn roles(&self) -> &[String] {
        &self.0.roles
    }

    /// Whether exactly this scope is granted.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes().iter().any(|granted| granted == scope)
    }

    /// Whether exactly this role is granted.
    pub fn has_role(&self, role: &str) -> bool {
        self.roles().iter().any(|granted| granted == role)
    }

    /// How the caller was authenticated.
    pub fn scheme(&self) -> Scheme {
        self.0.scheme
    }

    /// Whatever else the authenticator knows.
    pub fn claims(&self) -> &Map<String, Value> {
        &self.0.claims
    }

    /// The attached value of type `T`.
    pub fn extension<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.0.extensions.get()
    }
}

impl Serialize for Principal {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

// Claims can hold personal data, and `Debug` output tends to end up in logs.
impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity")
            .field("subject", &self.subject)
            .field("scopes", &self.scopes)
            .field("roles", &self.roles)
            .field("scheme", &self.scheme)
            .finish_non_exhaustive()
    }
}
