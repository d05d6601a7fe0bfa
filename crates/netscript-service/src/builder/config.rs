/// A service's name and version.
#[derive(Clone, Debug)]
#[must_use]
pub struct ServiceConfig {
    pub(super) name: String,
    pub(super) version: Option<String>,
}

impl ServiceConfig {
    /// A service with this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), version: None }
    }

    /// Sets the version that health, service info and OpenAPI show.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    pub(super) fn version_or_default(&self) -> &str {
        self.version.as_deref().unwrap_or("1.0.0")
    }
}

impl From<&str> for ServiceConfig {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}
