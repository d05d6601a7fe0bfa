//! The OpenAPI document, the docs page and its script.

mod page;

use axum::body::Body;
use axum::extract::OriginalUri;
use bytes::Bytes;
use http::StatusCode;
use http::request::Parts;
use netscript_core::wire::{self, JSON};
use serde_json::Value;

pub(crate) use page::script;
pub use page::{DocsOptions, Theme};

use crate::routing::{DOCS_FOLDER_PATH, DOCS_PATH, SCRIPT_PATH, SPEC_PATH};
use crate::{ConfigError, Contract, OpenApiOptions, Response};

pub(crate) struct Docs {
    pub(crate) spec: Option<Spec>,
    pub(crate) page: Option<DocsOptions>,
}

impl Docs {
    pub(crate) fn paths(&self) -> Vec<&'static str> {
        let of_page = self.page.iter().flat_map(|_| [DOCS_PATH, DOCS_FOLDER_PATH, SCRIPT_PATH]);
        self.spec.iter().map(|_| SPEC_PATH).chain(of_page).collect()
    }

    /// `base` is the prefix under which clients reach the service.
    pub(crate) fn respond(&self, path: &str, base: &str) -> Response {
        match (path, &self.spec, &self.page) {
            (SPEC_PATH, Some(spec), _) => spec.respond(base),
            (DOCS_PATH | DOCS_FOLDER_PATH, _, Some(page)) => page.respond(base),
            _ => script(),
        }
    }
}

/// An OpenAPI document, ready to send.
#[derive(Clone)]
pub(crate) struct Spec {
    json: Bytes,
    /// Where in `json` each server URL starts that is a path, and so moves with a prefix.
    server_paths: Vec<usize>,
    pub(crate) first_scheme: Option<String>,
}

impl Spec {
    pub(crate) fn new(contract: &Contract, options: &OpenApiOptions) -> Result<Self, ConfigError> {
        let document = contract.openapi(options)?;
        let json = document.to_string();
        let servers = format!(r#""servers":{}"#, document.get("servers").unwrap_or(&Value::Null));
        let start = json.find(&servers).unwrap_or_default();
        let paths =
            servers.match_indices(r#""url":"/"#).map(|(at, text)| start + at + text.len() - 1);
        let schemes = document["components"]["securitySchemes"].as_object();
        let first_scheme = schemes.and_then(|all| all.keys().next().cloned());
        Ok(Self { server_paths: paths.collect(), first_scheme, json: json.into() })
    }

    pub(crate) fn respond(&self, base: &str) -> Response {
        let mut json = self.json.clone();
        if !base.is_empty() {
            let quoted = Value::from(base).to_string();
            let escaped = &quoted.as_bytes()[1..quoted.len() - 1];
            for &at in self.server_paths.iter().rev() {
                json = [&json[..at], escaped, &json[at..]].concat().into();
            }
        }
        wire::response(StatusCode::OK, JSON, Body::from(json))
    }
}

/// The part of the path that an axum host has stripped.
pub(crate) fn nested_prefix(request: &Parts) -> Option<&str> {
    let original = request.extensions.get::<OriginalUri>()?.path();
    // Browsers would take either for the start of another host's URL.
    let leaves_the_host = original.starts_with("//") || original.contains('\\');
    let path = request.uri.path();
    original.strip_suffix(path).or((path == "/").then_some(original)).filter(|_| !leaves_the_host)
}
