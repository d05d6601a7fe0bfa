//! What a host needs to get a token: the metadata of RFC 9728, and the challenges that lead to it.

use http::header::{CACHE_CONTROL, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, Uri};
use serde_json::json;

use super::Answered;
use super::address::own_origin;
use crate::invoke::Call;
use crate::routing::mcp::{METADATA_PATHS, PATH};
use crate::support::refusal::{Refusal, json};
use crate::{ConfigError, Response};

pub(crate) struct SignIn {
    issuers: Vec<String>,
    scopes: Vec<String>,
    /// The endpoint's stated URL, without its own path.
    root: Option<String>,
}

impl SignIn {
    pub(crate) fn new(
        issuers: Vec<String>,
        scopes: &[String],
        url: Option<String>,
    ) -> Result<Option<Self>, ConfigError> {
        let root = url.as_deref().map(root_of).transpose()?;
        Ok((!issuers.is_empty()).then(|| Self { issuers, scopes: scopes.to_vec(), root }))
    }

    pub(super) fn metadata(&self, call: &Call, base_path: &str) -> Answered {
        if !call.route.is_get_or_head() {
            return Err(Refusal::wrong_method(&[Method::GET, Method::HEAD]));
        }
        let root = self.root(&call.head, base_path).ok_or_else(|| {
            Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", "The request has no valid Host")
        })?;
        let mut metadata = json!({
            "resource": root + PATH,
            "authorization_servers": self.issuers,
            "bearer_methods_supported": ["header"],
        });
        if !self.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.scopes);
        }
        let mut response = json(StatusCode::OK, &metadata);
        // It can repeat headers of the request.
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        Ok(response)
    }

    /// Makes a refusal's challenge lead to the metadata. Hosts read only a lone `Bearer` challenge.
    pub(super) fn challenge(&self, request: &Parts, base_path: &str, refusal: &mut Response) {
        let extend = |challenge: &HeaderValue| {
            let parameters = challenge.to_str().ok().and_then(|it| it.strip_prefix("Bearer "));
            let parameters = parameters.map(|it| format!("{it}, ")).unwrap_or_default();
            let url = self.root(request, base_path)? + METADATA_PATHS[0];
            format!(r#"Bearer {parameters}resource_metadata="{url}""#).parse().ok()
        };
        if let Some(extended) = refusal.headers().get(WWW_AUTHENTICATE).and_then(extend) {
            refusal.headers_mut().insert(WWW_AUTHENTICATE, extended);
        }
    }

    fn root(&self, request: &Parts, base_path: &str) -> Option<String> {
        self.root.clone().or_else(|| Some(own_origin(request)? + base_path))
    }
}

fn root_of(url: &str) -> Result<String, ConfigError> {
    let is_plain =
        |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.path().ends_with(PATH);
    let root = url.strip_suffix(PATH).filter(|root| !root.contains(['?', '#', '"']));
    root.filter(|_| url.parse().is_ok_and(is_plain)).map(str::to_owned).ok_or_else(|| {
        ConfigError::new(format!("the MCP URL {url:?} must be an HTTP(S) URL that ends in {PATH}"))
    })
}
