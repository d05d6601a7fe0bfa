//! A cookie as the credential, and requests that other sites cause.

use netscript_service::auth::{
    Authenticator, AuthnRequest, AuthnResult, CompositeAuthenticator, CredentialSource,
};
use netscript_service::prelude::*;
use netscript_service::{Cookie, Cors, RouteMethod, ServiceApp, ServiceBuilder};
use serde_json::json;

use crate::support::{ADA, batch, get, send, under, users, whoami};

const COOKIE: (&str, &str) = ("cookie", "theme=dark; sid=ada");
const FRIEND: (&str, &str) = ("origin", "https://app.shop.example");
const SIBLING: (&str, &str) = ("sec-fetch-site", "same-site");

struct Sessions;

impl Authenticator for Sessions {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let user = request.cookie("sid").map(Principal::new);
        Ok(user.map_or_else(AuthnResult::missing, AuthnResult::accept))
    }

    fn credential_sources(&self) -> Vec<CredentialSource> {
        vec![CredentialSource::cookie("sid")]
    }
}

fn service(cors: Cors) -> ServiceBuilder {
    let write = |name, access| Procedure::<(), ()>::new(name).access(access);
    let router = whoami([("me", Some(Access::required()))])
        .procedure(write("pay", Access::required()).tool(), async |_, ()| Ok(()))
        .procedure(write("vote", Access::optional()), async |_, ()| Ok(()))
        .procedure(write("login", Access::anonymous()), async |cx, ()| {
            cx.set_cookie(Cookie::new("sid", "eve"))?;
            cx.set_cookie(Cookie::new("theme", "light"))
        });
    under(AuthPolicy::guarded(CompositeAuthenticator::new(Sessions).or(users())), router)
        .with_cors(cors)
        .route(RouteMethod::All, "/api/raw", async || "raw".repeat(500))
}

fn app(cors: Cors) -> ServiceApp {
    service(cors).build().unwrap()
}

async fn status(app: &ServiceApp, line: &str, headers: &[(&str, &str)]) -> u16 {
    send(app, line, &[&[COOKIE, ("host", "shop.example")], headers].concat(), "").await.status()
}

#[tokio::test]
async fn a_write_that_another_origin_causes_cannot_use_the_cookie() {
    let app = app(Cors::new());
    for (headers, expected) in [
        (&[][..], 200),
        (&[("sec-fetch-site", "same-origin")], 200),
        (&[("sec-fetch-site", "none")], 200),
        (&[("origin", "https://shop.example")], 200),
        (&[("origin", "https://gate.example"), ("x-forwarded-host", "gate.example")], 200),
        (&[("origin", "http://shop.example"), ("x-forwarded-proto", "https")], 403),
        (&[("sec-fetch-site", "cross-site")], 403),
        (&[SIBLING, FRIEND], 403),
        (&[("sec-fetch-site", "cross-site"), ("origin", "http://shop.example")], 403),
        (&[FRIEND], 403),
        (&[("origin", "https://shop.example:8443")], 403),
        (&[("origin", "null")], 403),
    ] {
        for line in ["POST /api/pay", "POST /api/rpc/pay", "POST /api/vote", "DELETE /api/raw"] {
            assert_eq!(status(&app, line, headers).await, expected, "{line} {headers:?}");
        }
        assert_eq!(status(&app, "GET /api/me", headers).await, 200);
        let upgrade = [headers, &[("upgrade", "websocket")]].concat();
        assert_eq!(status(&app, "GET /api/raw", &upgrade).await, expected, "{headers:?}");
        let items = json!([{ "url": "/api/rpc/pay", "headers": { "sec-fetch-site": "none" } }]);
        let headers = [&[COOKIE, ("host", "shop.example")], headers].concat();
        assert_eq!(batch(&app, &headers, items).await, [u64::from(expected)]);
    }
    let refused = send(&app, "POST /api/pay", &[COOKIE, SIBLING], "").await;
    assert_eq!(refused.json()["message"], "cross-site-request");
    assert_eq!(status(&app, "POST /api/pay", &[SIBLING, ADA[0]]).await, 200);
    assert_eq!(send(&app, "POST /api/vote", &[SIBLING], "").await.status(), 200);
}

#[tokio::test]
async fn only_an_origin_that_cors_allows_with_credentials_is_trusted() {
    let friend = || Cors::new().origins([FRIEND.1]);
    for (cors, origin, expected) in [
        (friend().credentials(true), FRIEND, 200),
        (friend().credentials(true), ("origin", "https://blog.shop.example"), 403),
        (friend(), FRIEND, 403),
        (Cors::new().any_origin(), FRIEND, 403),
    ] {
        assert_eq!(status(&app(cors), "POST /api/pay", &[SIBLING, origin]).await, expected);
    }
}

#[tokio::test]
async fn another_origin_cannot_sign_the_user_in() {
    let app = app(Cors::new());
    for (headers, expected) in [(&[][..], &["sid", "theme"][..]), (&[SIBLING], &["theme"])] {
        let alone = send(&app, "POST /api/login", headers, "").await;
        let headers = [headers, &[("x-orpc-batch", "buffered")]].concat();
        let items = json!([{ "url": "/api/rpc/login" }]).to_string();
        for answer in [alone, send(&app, "POST /api/rpc/login/__batch__", &headers, items).await] {
            let lines = answer.0.headers().get_all("set-cookie").iter();
            let names = lines.filter_map(|it| it.to_str().unwrap().split('=').next());
            assert_eq!(Vec::from_iter(names), expected);
        }
    }
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn another_origin_cannot_sign_the_user_in_through_a_tool() {
    let router = Router::new()
        .procedure(Procedure::<(), ()>::new("login").tool(), async |cx, ()| {
            cx.set_cookie(Cookie::new("sid", "eve"))
        });
    let service =
        under(AuthPolicy::guarded(CompositeAuthenticator::new(Sessions).or(users())), router);
    let app = service.with_cors(Cors::new().origins([FRIEND.1])).with_mcp().build().unwrap();
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "login" } });
    for (page, is_set) in [(&[][..], true), (&[FRIEND], false)] {
        let headers = [&[ADA[0], ("content-type", "application/json")], page].concat();
        let answer = send(&app, "POST /api/mcp", &headers, call.to_string()).await;
        assert_eq!((answer.status(), answer.header("set-cookie").is_some()), (200, is_set));
    }
}

#[tokio::test]
async fn the_challenge_and_the_document_name_each_source() {
    let app = app(Cors::new());
    let challenge = r#"Cookie name="sid", Bearer"#;
    assert_eq!(get(&app, "/api/me").await.header("www-authenticate"), Some(challenge));
    let document = send(&app, "GET /api/openapi.json", &ADA, "").await.json();
    let cookie = json!({ "type": "apiKey", "in": "cookie", "name": "sid" });
    assert_eq!(document["components"]["securitySchemes"]["sidCookie"], cookie);
    let ways = json!([{}, { "sidCookie": [] }, { "bearerAuth": [] }]);
    assert_eq!(document["paths"]["/vote"]["post"]["security"], ways);
}

#[tokio::test]
async fn a_batch_that_is_a_get_makes_no_write() {
    let items = "%5B%7B%22url%22:%22/api/rpc/pay%22,%22method%22:%22POST%22%7D%5D";
    let line = format!("GET /api/rpc/pay/__batch__?batch={items}");
    let headers = [COOKIE, SIBLING, ("x-orpc-batch", "buffered")];
    assert_eq!(send(&app(Cors::new()), &line, &headers, "").await.json()[0]["status"], 405);
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn another_origin_cannot_call_a_tool_with_the_cookie() {
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "pay" } });
    let friend = || Cors::new().origins([FRIEND.1]);
    for (cors, expected) in [(Cors::new(), 403), (friend(), 403), (friend().credentials(true), 200)]
    {
        let app = service(cors).with_mcp().build().unwrap();
        let headers = [COOKIE, SIBLING, FRIEND, ("content-type", "application/json")];
        let answer = send(&app, "POST /api/mcp", &headers, call.to_string()).await;
        assert_eq!(answer.status(), expected, "{}", answer.text());
    }
}

#[cfg(feature = "compression")]
#[tokio::test]
async fn another_origin_cannot_learn_from_a_compressed_size() {
    let cors = Cors::new().origins([FRIEND.1]).credentials(true);
    let app = service(cors).with_compression().build().unwrap();
    for (headers, encoding) in [
        (&[COOKIE, SIBLING][..], None),
        (&[COOKIE, ("sec-fetch-site", "cross-site")], None),
        (&[COOKIE, ("sec-fetch-site", "same-origin")], Some("gzip")),
        (&[COOKIE, SIBLING, FRIEND], Some("gzip")),
        (&[ADA[0], SIBLING], Some("gzip")),
    ] {
        let headers = [headers, &[("accept-encoding", "gzip")]].concat();
        let answer = send(&app, "GET /api/raw", &headers, "").await;
        assert_eq!((answer.status(), answer.header("content-encoding")), (200, encoding));
    }
}
