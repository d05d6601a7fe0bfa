/// What an OpenAPI document says beyond the contract.
#[derive(Clone, Debug)]
#[must_use]
pub struct OpenApiOptions {
    pub(super) title: Option<String>,
    pub(super) version: Option<String>,
    pub(super) description: Option<String>,
    pub(super) servers: Vec<String>,
    pub(super) is_guarded: bool,
}

impl OpenApiOptions {
    /// Options that leave everything to the service.
    pub const fn new() -> Self {
        Self {
            title: None,
            version: None,
            description: None,
            servers: Vec::new(),
            is_guarded: false,
        }
    }

    /// Sets the title. A service's default is `<name> API`.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Sets the version. The default is the service's, or `1.0.0`.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Sets the description, in Markdown.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Adds a URL under which the paths are served. The default is the service's REST mount.
    pub fn server(mut self, url: impl Into<String>) -> Self {
        self.servers.push(url.into());
        self
    }

    /// Offers a token even if no procedure declares that it reads one. A service does so by itself
    /// if its guard covers a procedure that declares no access.
    pub fn guarded(self) -> Self {
        Self { is_guarded: true, ..self }
    }

    /// Takes from `defaults` whatever is not set here.
    pub fn or(self, defaults: Self) -> Self {
        Self {
            title: self.title.or(defaults.title),
            version: self.version.or(defaults.version),
            description: self.description.or(defaults.description),
            servers: if self.servers.is_empty() { defaults.servers } else { self.servers },
            is_guarded: self.is_guarded || defaults.is_guarded,
        }
    }
}

impl Default for OpenApiOptions {
    fn default() -> Self {
        Self::new()
    }
}
