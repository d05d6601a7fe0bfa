/// Who may call a procedure. A guarded service enforces it.
///
/// ```
/// # use netscript_contract::{Access, Authentication};
/// let access = Access::required().with_scopes(["orders:write"]).with_roles(["admin"]);
/// assert_eq!(access.authentication(), Some(Authentication::Required));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Access {
    authentication: Option<Authentication>,
    scopes: Vec<String>,
    roles: Vec<String>,
    internal: bool,
}

/// Whether a caller has to prove who it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Authentication {
    /// Anyone may call, and credentials are ignored.
    None,
    /// The caller needs a principal.
    Required,
    /// Anyone may call. A good credential gives a principal, and a bad one is a 401.
    Optional,
}

impl Access {
    const fn new(authentication: Option<Authentication>, internal: bool) -> Self {
        Self { authentication, scopes: Vec::new(), roles: Vec::new(), internal }
    }

    /// Anyone may call.
    pub const fn anonymous() -> Self {
        Self::new(Some(Authentication::None), false)
    }

    /// Any authenticated caller may call.
    pub const fn required() -> Self {
        Self::new(Some(Authentication::Required), false)
    }

    /// Anyone may call, and a caller with a credential is authenticated.
    pub const fn optional() -> Self {
        Self::new(Some(Authentication::Optional), false)
    }

    /// Only another service of the same installation may call.
    pub const fn internal() -> Self {
        Self::new(None, true)
    }

    /// States the authentication, which is what OpenAPI shows.
    pub fn with_authentication(self, authentication: Authentication) -> Self {
        Self { authentication: Some(authentication), ..self }
    }

    /// Also requires all of these scopes.
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Also requires all of these roles.
    pub fn with_roles(mut self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.extend(roles.into_iter().map(Into::into));
        self
    }

    /// The authentication as stated. Unstated, it is enforced as required.
    pub const fn authentication(&self) -> Option<Authentication> {
        self.authentication
    }

    /// Whether credentials are ignored.
    pub fn is_anonymous(&self) -> bool {
        self.authentication == Some(Authentication::None)
    }

    /// Whether the audience is internal.
    pub const fn is_internal(&self) -> bool {
        self.internal
    }

    /// The required scopes.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// The required roles.
    pub fn roles(&self) -> &[String] {
        &self.roles
    }
}
