//! Who a call on a socket is taken for, and what it can make the service believe.

use std::collections::BTreeMap;
use std::time::Duration;

use netscript_service::auth::{
    Authenticator, AuthnRequest, AuthnResult, CompositeAuthenticator, CredentialSource,
    TrustedHeader,
};
use netscript_service::axum::extract::Request;
use netscript_service::http::HeaderMap;
use netscript_service::prelude::*;
use netscript_service::{Cookie, Cors, RunningService, ServiceBuilder, WebSocketOptions};
use serde_json::{Value, json};
use tower::util::MapRequestLayer;

use super::{Socket, listen, public, service, silence};
use crate::support::send;

/// Takes the caller's name from wherever it finds one first. `brief-<time>` expires at that time.
struct Anywhere;

impl Authenticator for Anywhere {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let mut headers = ["x-session", "authorization", "x-api-key"].into_iter();
        let cookie = request.cookie("sid").map(Into::into);
        let Some(name) = cookie.or_else(|| headers.find_map(|name| request.header(name))) else {
            return Ok(AuthnResult::missing());
        };
        let principal = Principal::new(&*name);
        let expiry = name.strip_prefix("brief-").map(|at| Date::from_millis(at.parse().unwrap()));
        Ok(match expiry.transpose()? {
            Some(at) if at <= Date::now() => AuthnResult::reject("expired-credential"),
            Some(at) => AuthnResult::accept(principal.with_expiry(at)),
            None => AuthnResult::accept(principal).with_cookie("sid=renewed".parse()?),
        })
    }
}

/// Takes the caller's name from the places that it declares.
struct Declaring(Vec<CredentialSource>);

impl Authenticator for Declaring {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let name = self.0.iter().find_map(|source| request.credential(source));
        Ok(name.map_or_else(AuthnResult::missing, |it| AuthnResult::accept(Principal::new(&*it))))
    }

    fn credential_sources(&self) -> Vec<CredentialSource> {
        self.0.clone()
    }
}

fn reading<const N: usize>(sources: [CredentialSource; N]) -> ServiceBuilder {
    service(AuthPolicy::guarded(Declaring(sources.into())), router(), WebSocketOptions::new())
}

/// What a layer made of the upgrade's cookie.
#[derive(Clone)]
struct Session(String);

#[derive(Serialize, JsonSchema)]
struct Seen {
    subject: Option<String>,
    session: Option<String>,
    headers: BTreeMap<String, String>,
}

fn router() -> Router {
    let seen = Procedure::<(), Seen>::new("seen").access(Access::optional());
    silence(&Arc::default()).procedure(seen, async |cx, ()| {
        cx.set_cookie(Cookie::new("secret", "hidden"))?;
        let headers = cx.headers().keys().map(|name| {
            let values = cx.headers().get_all(name).iter().map(|it| it.to_str().unwrap());
            (name.to_string(), values.collect::<Vec<_>>().join("|"))
        });
        Ok(Seen {
            subject: cx.try_principal().map(|it| it.subject().into()),
            session: cx.extensions().get().map(|Session(cookie)| cookie.clone()),
            headers: headers.collect(),
        })
    })
}

fn guarded(options: WebSocketOptions) -> ServiceBuilder {
    let gateway = TrustedHeader::new("x-user".parse().unwrap());
    service(
        AuthPolicy::guarded(CompositeAuthenticator::new(Anywhere).or(gateway)),
        router(),
        options,
    )
}

async fn seen(service: &RunningService, upgrade: &[(&'static str, &str)], call: Value) -> Value {
    let mut socket = Socket::with(service, "/api/rpc", upgrade).await.unwrap();
    let mut answer = socket.call("1", json!({ "u": "/seen", "h": call })).await;
    assert_eq!((&answer["s"], answer["h"].get("set-cookie")), (&200.into(), None), "{answer}");
    answer["b"]["json"].take()
}

#[tokio::test]
async fn the_credentials_of_a_call_replace_all_those_of_the_upgrade() {
    let service = listen(guarded(WebSocketOptions::new())).await;
    for upgrade in [("cookie", "sid=old"), ("authorization", "old"), ("x-api-key", "old")] {
        for call in [
            json!({ "cookie": "sid=own" }),
            json!({ "Authorization": "own" }),
            json!({ "x-api-key": ["own"], "x-more": "1" }),
        ] {
            assert_eq!(seen(&service, &[upgrade], call).await["subject"], "own", "{upgrade:?}");
        }
        assert_eq!(seen(&service, &[upgrade], json!({ "x-more": "1" })).await["subject"], "old");
    }
    let with_a_token =
        seen(&service, &[("cookie", "theme=dark")], json!({ "authorization": "own" })).await;
    assert_eq!(with_a_token["headers"]["cookie"], "theme=dark");
}

#[tokio::test]
async fn an_authenticator_sees_no_other_header_of_a_call_unless_it_is_named() {
    let (header, trusted) = (CredentialSource::header, CredentialSource::trusted_header);
    for (service, subject) in [
        (guarded(WebSocketOptions::new()), json!(null)),
        (reading([header("X-Session")]), json!("own")),
        (reading([trusted("X-User")]), json!(null)),
        (reading([header("x-user"), trusted("x-user")]), json!(null)),
        (reading([header("x-forwarded-user")]), json!(null)),
    ] {
        let call = json!({ "x-session": "own", "x-user": "root", "x-forwarded-user": "root" });
        assert_eq!(seen(&listen(service).await, &[], call).await["subject"], subject);
    }
}

#[tokio::test]
async fn a_page_without_credentials_gets_none_that_a_gateway_has_made_of_a_cookie() {
    let sources = [CredentialSource::bearer(), CredentialSource::header("x-assertion")];
    let from_query = MapRequestLayer::new(|mut request: Request| {
        let token = request.uri().query().map(|it| format!("Bearer {it}").parse().unwrap());
        request.headers_mut().extend(
            token
                .map(|it| ("authorization".parse().unwrap(), it))
                .into_iter()
                .collect::<HeaderMap>(),
        );
        request
    });
    let service =
        listen(reading(sources).with_cors(Cors::new().any_origin()).layer(from_query)).await;
    let page = ("origin", "https://other.example");
    for made in [("authorization", "Bearer ada"), ("x-assertion", "ada")] {
        assert_eq!(seen(&service, &[made], json!({})).await["subject"], "ada");
        assert_eq!(seen(&service, &[page, made], json!({})).await["subject"], json!(null));
    }
    let mut socket = Socket::with(&service, "/api/rpc?own", &[page]).await.unwrap();
    assert_eq!(socket.call("1", json!({ "u": "/seen" })).await["b"]["json"]["subject"], "own");
}

#[tokio::test]
async fn an_item_of_a_batch_shows_its_handler_no_identity_that_was_not_judged() {
    let sources =
        [CredentialSource::header("x-session"), CredentialSource::trusted_header("x-user")];
    let app = reading(sources).with_rpc_options(RpcOptions::new().batching()).build().unwrap();
    let headers = json!({ "x-session": "root", "x-user": "root", "x-own": "1" });
    let items = json!([{ "url": "/api/rpc/seen", "headers": headers }]).to_string();
    let answer =
        send(&app, "POST /api/rpc/seen/__batch__", &[("x-orpc-batch", "buffered")], items).await;
    assert_eq!(answer.json()[0]["body"]["json"]["headers"], json!({ "x-own": "1" }));
    assert_eq!(
        send(&app, "POST /api/rpc/silence", &[], "").await.header("www-authenticate"),
        Some(r#"ApiKey header="x-session""#)
    );
}

#[tokio::test]
async fn a_handler_sees_nothing_forged_and_nothing_that_was_for_the_upgrade_alone() {
    let service = listen(guarded(WebSocketOptions::new())).await;
    let upgrade = [
        ("x-tenant", "vouched"),
        ("accept-language", "en"),
        ("idempotency-key", "of-the-upgrade"),
        ("last-event-id", "9"),
        ("x-request-id", "of-the-upgrade"),
    ];
    let forged = "x-tenant x-user x-forwarded-for x-real-ip forwarded host origin sec-fetch-site";
    let mut call: serde_json::Map<_, _> =
        forged.split(' ').map(|it| (it.into(), "forged".into())).collect();
    call.extend([("accept-language".into(), "fr".into()), ("x-own".into(), json!(["a", "b"]))]);
    let host = service.addr().to_string();
    assert_eq!(
        seen(&service, &upgrade, call.into()).await["headers"],
        json!({ "accept-language": "fr", "host": host, "x-own": "a|b", "x-tenant": "vouched" })
    );
}

#[tokio::test]
async fn a_call_adds_no_credential_that_a_host_has_not_checked() {
    let hosted =
        service(AuthPolicy::guarded_by_host("A gateway"), router(), WebSocketOptions::new());
    let (hosted, public) =
        (listen(hosted).await, listen(public(router(), WebSocketOptions::new())).await);
    let checked = [("authorization", "checked")];
    for (service, upgrade, believed) in [
        (&hosted, &[][..], json!(null)),
        (&hosted, &checked, json!("checked")),
        (&public, &[], json!("own")),
        (&public, &checked, json!("checked")),
    ] {
        let seen = seen(service, upgrade, json!({ "authorization": "own" })).await;
        assert_eq!(seen["headers"]["authorization"], believed);
    }
}

#[tokio::test]
async fn a_page_gets_only_what_cors_would_give_it() {
    let sessions = MapRequestLayer::new(|mut request: Request| {
        let cookie = request.headers().get("cookie").map(|it| Session(it.to_str().unwrap().into()));
        cookie.into_iter().for_each(|session| drop(request.extensions_mut().insert(session)));
        request
    });
    let with = async |cors| {
        listen(guarded(WebSocketOptions::new()).with_cors(cors).layer(sessions.clone())).await
    };
    let (app, listed) = ("https://app.example", || Cors::new().origins(["https://app.example"]));
    let (trusting, wary) = (with(listed().credentials(true)).await, with(listed()).await);
    let (open, own) = (with(Cors::new().any_origin()).await, wary.origin());
    for origin in ["https://evil.example", "null", "http://127.0.0.1:1", "https://app.example.evil"]
    {
        assert_eq!(
            Socket::with(&trusting, "/api/rpc", &[("origin", origin)]).await.err(),
            Some(403)
        );
    }
    for (service, origin, is_trusted) in
        [(&trusting, app, true), (&wary, &own, true), (&wary, app, false), (&open, app, false)]
    {
        for ambient in [("cookie", "sid=ada"), ("authorization", "Basic YTpi"), ("x-user", "ada")] {
            let seen = seen(service, &[("origin", origin), ambient], json!({})).await;
            assert_eq!(seen["subject"].is_string(), is_trusted, "{origin} {ambient:?}");
            assert_eq!(seen["session"].is_string(), is_trusted && ambient.0 == "cookie");
        }
        let with_a_token =
            seen(service, &[("origin", origin)], json!({ "authorization": "own" })).await;
        assert_eq!(with_a_token["subject"], "own");
    }
}

#[tokio::test]
async fn a_credential_that_expires_ends_its_streams_and_calls_but_not_the_socket() {
    let service = listen(guarded(WebSocketOptions::new())).await;
    let brief = format!("brief-{}", Date::now().as_millis() + 2000);
    let mut socket =
        Socket::with(&service, "/api/rpc", &[("authorization", &brief)]).await.unwrap();
    assert_eq!(socket.call("1", json!({ "u": "/silence" })).await["s"], 200);
    let end = socket.json().await;
    assert_eq!((&end["p"]["e"], &end["p"]["d"]["json"]["status"]), (&"error".into(), &401.into()));
    assert_eq!(socket.call("2", json!({ "u": "/seen" })).await["s"], 401);
    assert_eq!(
        socket.call("3", json!({ "u": "/seen", "h": { "authorization": "fresh" } })).await["s"],
        200
    );
}

#[tokio::test]
async fn what_was_judged_only_at_the_upgrade_lasts_an_hour() {
    let rarely = || WebSocketOptions::new().ping_interval(Duration::MAX);
    let hosted = service(AuthPolicy::guarded_by_host("A gateway"), router(), rarely());
    let token = ("authorization", "ada");
    let mut sockets = Vec::new();
    for (service, upgrade, is_closed) in [
        (guarded(rarely()), token, false),
        (guarded(rarely()), ("x-user", "ada"), true),
        (guarded(rarely()).layer(tower::layer::util::Identity::new()), token, true),
        (hosted, token, true),
        (guarded(rarely().max_age(Duration::MAX)), ("x-user", "ada"), false),
        (guarded(rarely().max_age(Duration::from_secs(60))), token, true),
    ] {
        let mut socket =
            Socket::with(&listen(service).await, "/api/rpc", &[upgrade]).await.unwrap();
        assert_eq!(socket.call("1", json!({ "u": "/silence" })).await["s"], 200);
        sockets.push((socket, is_closed));
    }
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(3601)).await;
    tokio::time::resume();
    for (mut socket, is_closed) in sockets {
        if is_closed {
            assert_eq!(socket.json().await["p"]["d"]["json"]["code"], "SERVICE_UNAVAILABLE");
            assert_eq!(socket.close_code().await, 1001);
        } else {
            assert_eq!(socket.call("2", json!({ "u": "/seen" })).await["s"], 200);
        }
    }
}
