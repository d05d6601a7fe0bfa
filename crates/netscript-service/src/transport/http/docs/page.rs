//! The Scalar page.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use axum::body::Body;
use bytes::Bytes;
use http::header::CACHE_CONTROL;
use http::{HeaderValue, StatusCode};
use netscript_core::wire;
use serde::Serialize;
use serde_json::json;

use crate::Response;
use crate::routing::{SCRIPT_PATH, SPEC_PATH};

static SCRIPT: LazyLock<Bytes> =
    LazyLock::new(|| scalar_api_reference::get_asset("scalar.js").unwrap_or_default().into());

/// Browsers keep the script for a year, so another script needs another URL.
static SCRIPT_VERSION: LazyLock<u64> =
    LazyLock::new(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(&*SCRIPT));

/// How the docs page looks, and what it shows.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DocsOptions {
    pub(crate) title: Option<String>,
    /// The security scheme to offer first, if the document is known.
    pub(crate) scheme: Option<String>,
    spec_url: Option<String>,
    script_url: Option<String>,
    theme: Theme,
}

/// The colours of the docs page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)] // They are Scalar's names.
pub enum Theme {
    #[default]
    Kepler,
    Default,
    Moon,
    Purple,
    Saturn,
}

impl DocsOptions {
    /// A page for `/api/openapi.json`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the title. A service's default is `<name> API`.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Shows another OpenAPI document.
    pub fn spec_url(self, url: impl Into<String>) -> Self {
        Self { spec_url: Some(url.into()), ..self }
    }

    /// Says where [`docs_script`](crate::handlers::docs_script) is mounted, if not at
    /// `/api/docs/scalar.js`.
    pub fn script_url(self, url: impl Into<String>) -> Self {
        Self { script_url: Some(url.into()), ..self }
    }

    /// Sets the theme.
    pub fn theme(self, theme: Theme) -> Self {
        Self { theme, ..self }
    }

    pub(crate) fn respond(&self, base: &str) -> Response {
        let url = |given: &Option<String>, path| given.clone().unwrap_or(format!("{base}{path}"));
        let configuration = json!({
            "url": url(&self.spec_url, SPEC_PATH),
            "theme": self.theme,
            "layout": "modern",
            "darkMode": true,
            // Puts one token field at the top of the page, if the document has this scheme.
            "authentication": { "preferredSecurityScheme": self.scheme.as_deref().unwrap_or("bearerAuth") },
            // Each of these would call a third party.
            "withDefaultFonts": false,
            "telemetry": false,
            "agent": { "disabled": true },
            "mcp": { "disabled": true },
            "showDeveloperTools": "never",
            "hideClientButton": true,
        });
        let script = url(&self.script_url, SCRIPT_PATH);
        let separator = if script.contains('?') { '&' } else { '?' };
        let html = format!(
            include_str!("page.html"),
            title = escape(self.title.as_deref().unwrap_or("API Documentation")),
            script = escape(&format!("{script}{separator}v={:016x}", *SCRIPT_VERSION)),
            configuration = configuration.to_string().replace('<', "\\u003c"),
        );
        let content_type = HeaderValue::from_static("text/html; charset=utf-8");
        wire::response(StatusCode::OK, content_type, Body::from(html))
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub(crate) fn script() -> Response {
    let content_type = HeaderValue::from_static("application/javascript");
    let mut response = wire::response(StatusCode::OK, content_type, Body::from(SCRIPT.clone()));
    let forever = HeaderValue::from_static("public, max-age=31536000, immutable");
    response.headers_mut().insert(CACHE_CONTROL, forever);
    response
}
