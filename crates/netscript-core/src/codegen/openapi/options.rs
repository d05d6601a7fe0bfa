use crate::contract::AnyErrorMapper;
use crate::{CredentialSource, ErrorMapper};

/// What an OpenAPI document says beyond the contract.
#[derive(Clone, Debug)]
#[must_use]
pub struct OpenApiOptions {
    pub(super) title: Option<String>,
    pub(super) version: Option<String>,
    pub(super) description: Option<String>,
    pub(super) servers: Vec<String>,
    pub(super) is_guarded: bool,
    pub(super) credential_sources: Vec<CredentialSource>,
    pub(super) error_mapper: Option<AnyErrorMapper>,
    pub(super) has_etags: bool,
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
            credential_sources: Vec::new(),
            error_mapper: None,
            has_etags: false,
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

    /// Says where callers put their credential, instead of `Authorization: Bearer`. A service
    /// asks its authenticator.
    pub fn credential_sources(self, sources: impl IntoIterator<Item = CredentialSource>) -> Self {
        Self { credential_sources: sources.into_iter().collect(), ..self }
    }

    /// Describes failures as this mapper sends them. A service that has one does so by itself.
    pub fn error_mapper(self, mapper: impl ErrorMapper) -> Self {
        Self { error_mapper: Some(AnyErrorMapper::new(mapper)), ..self }
    }

    /// Describes `ETag` and 304 on `GET` procedures. A service that sends them does so by itself.
    pub fn etags(self) -> Self {
        Self { has_etags: true, ..self }
    }

    /// Takes from `defaults` whatever is not set here.
    pub fn or(self, defaults: Self) -> Self {
        Self {
            title: self.title.or(defaults.title),
            version: self.version.or(defaults.version),
            description: self.description.or(defaults.description),
            servers: if self.servers.is_empty() { defaults.servers } else { self.servers },
            is_guarded: self.is_guarded || defaults.is_guarded,
            credential_sources: match self.credential_sources.is_empty() {
                true => defaults.credential_sources,
                false => self.credential_sources,
            },
            error_mapper: self.error_mapper.or(defaults.error_mapper),
            has_etags: self.has_etags || defaults.has_etags,
        }
    }
}

impl Default for OpenApiOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl AnyErrorMapper {
    /// The same options, for a document that follows this mapper.
    pub fn documented_in(&self, options: OpenApiOptions) -> OpenApiOptions {
        OpenApiOptions { error_mapper: Some(self.clone()), ..options }
    }
}
