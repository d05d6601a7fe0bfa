//! The metadata and the challenges.

use netscript_service::auth::{Authenticator, AuthnRequest, AuthnResult, CompositeAuthenticator};
use netscript_service::prelude::*;
use netscript_service::{McpOptions, ServiceBuilder};
use serde_json::json;

use super::{call, request};
use crate::support::{build_error, send, under, users};

const METADATA: &str = "/.well-known/oauth-protected-resource/api/mcp";
const HOST: (&str, &str) = ("host", "shop.example");

/// Accepts the token `reader`.
struct OAuth;

impl Authenticator for OAuth {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        Ok(match request.bearer().as_deref() {
            Some("reader") => AuthnResult::accept(Principal::new("ada").with_scopes(["read", "x"])),
            _ => AuthnResult::missing(),
        })
    }

    fn issuers(&self) -> Vec<String> {
        vec!["https://id.example".into()]
    }
}

fn service() -> ServiceBuilder {
    let router = ["write", "read"].into_iter().fold(Router::new(), |router, scope| {
        let access = Access::required().with_scopes([scope]);
        router
            .procedure(Procedure::<(), ()>::new(scope).access(access).tool(), async |_, ()| Ok(()))
    });
    let auth = AuthPolicy::guarded(CompositeAuthenticator::new(users()).or(OAuth)).protect(["/"]);
    under(auth, router).with_mcp()
}

#[tokio::test]
async fn anyone_reads_the_metadata() {
    let app = service().build().unwrap();
    let expected = json!({
        "resource": "http://shop.example/api/mcp",
        "authorization_servers": ["https://id.example"],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["read", "write"],
    });
    for path in [METADATA, "/.well-known/oauth-protected-resource"] {
        assert_eq!(send(&app, &format!("GET {path}"), &[HOST], "").await.json(), expected);
    }
    assert_eq!(send(&app, &format!("POST {METADATA}"), &[HOST], "").await.status(), 405);
}

#[tokio::test]
async fn each_challenge_leads_to_the_metadata() {
    let app = service().build().unwrap();
    for (token, status, challenge) in [
        ("", 401, "Bearer"),
        ("Bearer guess", 401, r#"Bearer error="invalid_token","#),
        ("Bearer reader", 403, r#"Bearer error="insufficient_scope", scope="read write","#),
    ] {
        let answer = call(&app, &[HOST, ("authorization", token)], "write", json!({})).await;
        let expected = format!(r#"{challenge} resource_metadata="http://shop.example{METADATA}""#);
        assert_eq!(
            (answer.status(), answer.header("www-authenticate")),
            (status, Some(&*expected))
        );
    }
}

#[tokio::test]
async fn the_urls_are_those_before_a_proxy() {
    let stated = McpOptions::new().url("https://gate.example/v2/api/mcp");
    for (service, root) in [
        (service().with_base_path("/shop"), "https://shop.example/shop"),
        (service().with_mcp_options(stated), "https://gate.example/v2"),
    ] {
        let (app, headers) = (service.build().unwrap(), [HOST, ("x-forwarded-proto", "https")]);
        let metadata = send(&app, &format!("GET {METADATA}"), &headers, "").await;
        assert_eq!(metadata.json()["resource"], format!("{root}/api/mcp"));
        let refused = request(&app, &headers, "ping", json!({})).await;
        let expected = format!(r#"Bearer resource_metadata="{root}{METADATA}""#);
        assert_eq!(refused.header("www-authenticate"), Some(&*expected));
    }
    for url in
        ["shop.example/api/mcp", "https://shop.example", "https://api/mcp", "https://a?/api/mcp"]
    {
        let error = build_error(service().with_mcp_options(McpOptions::new().url(url)));
        assert!(error.contains("must be an HTTP(S) URL"), "{url}: {error}");
    }
}

#[cfg(feature = "jwt")]
#[tokio::test]
async fn a_host_is_sent_to_sign_in_only_if_its_bearer_token_would_be_read() {
    use netscript_service::auth::{CredentialSource, JwtAuthenticator, JwtKeys};

    let (bearer, cookie) = (CredentialSource::bearer, || CredentialSource::cookie("sid"));
    let signing_in = format!(r#"Bearer resource_metadata="http://shop.example{METADATA}""#);
    for (sources, challenge, status) in [
        ([bearer(), cookie()], &*signing_in, 200),
        ([cookie(), bearer()], &signing_in, 200),
        ([CredentialSource::authorization("Token"), cookie()], r#"Token, Cookie name="sid""#, 404),
    ] {
        let keys = JwtKeys::secret("a-shared-secret-of-at-least-32-bytes");
        let tokens = JwtAuthenticator::new("https://id.example", "shop", keys).unwrap();
        let auth = AuthPolicy::guarded(tokens.read_from(sources));
        let app = under(auth, super::echo::<u8>("one")).with_mcp().build().unwrap();
        let refused = request(&app, &[HOST], "ping", json!({})).await;
        assert_eq!(refused.header("www-authenticate"), Some(challenge));
        assert_eq!(send(&app, &format!("GET {METADATA}"), &[HOST], "").await.status(), status);
    }
}
