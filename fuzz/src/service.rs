//! Requests. None may cause a 500, and none may reach the protected procedure.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use netscript_service::auth::{OverlayAuthorizer, StaticCredentials};
use netscript_service::bytes::Bytes;
use netscript_service::http::{HeaderMap, HeaderValue, Request, Response, request};
use netscript_service::prelude::*;
use netscript_service::rate_limit::{ProxyTrust, client_address};
use netscript_service::{RouteMethod, ServiceApp};
use serde_json::Value;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Typed {
    #[schemars(length(max = 5))]
    text: Option<String>,
    int: Option<i64>,
    ratio: Option<f32>,
    flag: Option<bool>,
    at: Option<Date>,
    big: Option<BigInt>,
    file: Option<File>,
    list: Option<Vec<Option<Typed>>>,
    set: Option<BTreeSet<u8>>,
    map: Option<BTreeMap<String, Vec<u8>>>,
    rule: Option<Rule>,
    either: Option<Either>,
    any: Option<Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Rule {
    Once { at: Date },
    Never,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Either {
    Number(u8),
    Text(String),
    List(Vec<Either>),
}

pub static APP: LazyLock<ServiceApp> = LazyLock::new(|| {
    let secret = Procedure::<Value, ()>::new("admin.secret")
        .get("/items/{id}/secret")
        .access(Access::required());
    let router = Router::new()
        .procedure(Procedure::<Typed, Typed>::new("echo"), async |_, input| Ok(input))
        .procedure(Procedure::<File, File>::new("file"), async |_, input| Ok(input))
        .procedure(
            Procedure::<Value, Value>::new("rest").get("/items/{+rest}"),
            async |_, input| Ok(input),
        )
        .procedure(secret, async |_, _| panic!("an anonymous request ran a protected procedure"));
    let auth = AuthPolicy::guarded(StaticCredentials::new([("token", Principal::new("user"))]))
        .authorizer(OverlayAuthorizer::new(router.contract()).unwrap())
        .allow_anonymous(["/"]);
    let options = ServiceOptions::new("fuzz", auth)
        .rpc(RpcOptions::new().alias("/rpc").batching().websocket());
    define_service(router, options)
        .route(RouteMethod::All, "/é/{id}/{+rest}", async || ())
        .build()
        .unwrap()
});

/// `None` if HTTP cannot carry the request.
fn send(request: request::Builder, body: &[u8]) -> Option<Response<Bytes>> {
    let response = crate::block_on(APP.request(request.body(body.to_vec()).ok()?)).unwrap();
    assert!(!response.status().is_server_error(), "{response:?}");
    Some(response)
}

pub fn envelope(data: &[u8]) {
    let usual = send(Request::post("/api/rpc/echo"), data).unwrap();
    // A leading space keeps an envelope off the fast path, and must not change what it means.
    if data.starts_with(b"{") {
        let spaced = send(Request::post("/api/rpc/echo"), &[b" ", data].concat()).unwrap();
        assert_eq!(usual.status(), spaced.status(), "{usual:?} {spaced:?}");
        assert!(usual.status() != 200 || usual.body() == spaced.body(), "{usual:?} {spaced:?}");
    }
    send(Request::post("/api/echo"), data);
    send(Request::post("/rpc").header("x-orpc-batch", "buffered"), data);
}

pub fn brackets(data: &[u8]) {
    send(
        Request::post("/api/echo").header("content-type", "application/x-www-form-urlencoded"),
        data,
    );
    send(Request::get([b"/api/items/a?", data].concat()), b"");
}

pub fn multipart(data: &[u8]) {
    for path in ["/api/echo", "/api/rpc/echo"] {
        send(Request::post(path).header("content-type", "multipart/form-data; boundary=b"), data);
    }
    send(Request::post("/api/file").header("content-disposition", data), b"content");
}

pub fn paths(data: &[u8]) {
    for method in ["GET", "POST"] {
        send(Request::builder().method(method).uri(data), b"");
    }
}

pub fn forwarded(data: &[u8]) {
    let Ok(chain) = HeaderValue::from_bytes(data) else { return };
    let headers = HeaderMap::from_iter([("x-forwarded-for".parse().unwrap(), chain)]);
    let proxies = ProxyTrust::cidrs(["10.0.0.0/8"]).unwrap();
    let stranger = "192.0.2.1:1".parse().unwrap();
    assert_eq!(client_address(&headers, stranger, &proxies), stranger.ip());

    let client = client_address(&headers, "10.0.0.1:1".parse().unwrap(), &proxies);
    let text = String::from_utf8_lossy(data);
    let mut named = text.split(',').map(str::trim).filter_map(|hop| {
        let bare = hop.trim_start_matches('[').split(['%', ']']).next()?.parse::<IpAddr>();
        bare.or(hop.parse().map(|it: SocketAddr| it.ip())).ok()
    });
    assert!(client.to_string() == "10.0.0.1" || named.any(|hop| hop.to_canonical() == client));
}
