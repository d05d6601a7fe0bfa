//! What a posture makes of declared access.

use netscript_service::auth::{
    Authenticator, AuthnRequest, AuthnResult, CompositeAuthenticator, InstallationSecret,
    InternalCredential, OverlayAuthorizer, ScopeAuthorizer, TrustedHeader,
};
use netscript_service::client::Client;
use netscript_service::http::header::WWW_AUTHENTICATE;
use netscript_service::prelude::*;
use netscript_service::{Authentication, RouteMethod, handlers};
use serde_json::json;

use crate::support::{ADA, BOB, Log, build_error, get, public, send, under, users, whoami};

fn writer() -> Option<Access> {
    Some(Access::required().with_scopes(["write"]))
}

fn every_kind() -> Router {
    whoami([
        ("open", Some(Access::anonymous())),
        ("maybe", Some(Access::optional())),
        ("mine", Some(Access::required())),
        ("write", writer()),
        ("silent", None),
    ])
}

fn gateway() -> TrustedHeader {
    TrustedHeader::new("x-user".parse().unwrap())
}

#[tokio::test]
async fn an_authenticator_alone_enforces_what_is_declared() {
    let app = under(AuthPolicy::guarded(users()), every_kind()).build().unwrap();
    for (name, statuses) in [
        ("open", [200, 200, 200, 200]),
        ("maybe", [200, 401, 200, 200]),
        ("mine", [401, 401, 200, 200]),
        ("write", [401, 401, 403, 200]),
        ("silent", [401, 401, 200, 200]),
    ] {
        let callers = [&[][..], &[("authorization", "Bearer nope")], &BOB, &ADA];
        for (headers, status) in callers.into_iter().zip(statuses) {
            for line in ["GET /api/", "HEAD /api/", "POST /api/rpc/", "HEAD /api/rpc/"] {
                let answer = send(&app, &format!("{line}{name}"), headers, "").await;
                assert_eq!(answer.status(), status, "{line}{name} {headers:?}");
            }
            let item = json!([{ "url": format!("/api/rpc/{name}") }]);
            assert_eq!(crate::support::batch(&app, headers, item).await, [u64::from(status)]);
        }
    }
}

#[tokio::test]
async fn optional_access_tells_a_missing_credential_from_a_bad_one() {
    let either = CompositeAuthenticator::new(gateway()).or(users());
    let app = under(AuthPolicy::guarded(either), whoami([("maybe", Some(Access::optional()))]));
    let app = app.build().unwrap();
    for (headers, subject) in
        [(&[][..], "null"), (&ADA, r#""ada""#), (&[("x-user", "g")], r#""g""#)]
    {
        assert_eq!(send(&app, "GET /api/maybe", headers, "").await.text(), subject);
    }
    for bad in [("x-api-key", "nope"), ("authorization", "Basic YTpi"), ("authorization", "ada")] {
        assert_eq!(send(&app, "GET /api/maybe", &[bad], "").await.status(), 401, "{bad:?}");
    }
    let maybe = Procedure::<(), Option<String>>::new("maybe").access(Access::optional());
    let client = Client::new(app).with_bearer("bob");
    assert_eq!(client.call(maybe, ()).await.unwrap().as_deref(), Some("bob"));
}

#[tokio::test]
async fn one_call_opens_the_docs_and_nothing_beside_them() {
    let router = || whoami([("docs/drafts", None)]);
    let closed = under(AuthPolicy::guarded(users()), router()).build().unwrap();
    let strict =
        ContractAuthorizer::new(router().contract()).unwrap().fallback(ScopeAuthorizer::new([]));
    let open = under(AuthPolicy::guarded(users()).authorizer(strict).public_docs(), router());
    let open = open.build().unwrap();
    for path in ["/api/docs", "/api/docs/scalar.js", "/api/openapi.json"] {
        assert_eq!(
            [get(&closed, path).await.status(), get(&open, path).await.status()],
            [401, 200]
        );
    }
    assert_eq!(get(&open, "/api/docs/drafts").await.status(), 401);
}

#[tokio::test]
async fn a_public_service_cannot_have_scopes_roles_or_an_internal_audience() {
    for access in [writer(), Some(Access::required().with_roles(["ops"])), Some(Access::internal())]
    {
        let router = whoami([("secret", access)]);
        let message = build_error(public(router.clone()));
        for part in ["not enforced: secret", "AuthPolicy::guarded(", "guarded_by_host("] {
            assert!(message.contains(part), "{message}");
        }
        assert!(handlers::rpc(router.clone(), AuthPolicy::public("A test")).is_err());
        let hosted = under(AuthPolicy::guarded_by_host("A gateway"), router).build().unwrap();
        assert_eq!(get(&hosted, "/api/secret").await.status(), 200);
    }
    assert!(
        build_error(under(AuthPolicy::guarded_by_host(" "), Router::new())).contains("nonblank")
    );
}

#[tokio::test]
async fn a_public_service_names_the_required_authentication_that_it_skips() {
    let log = Log::capture();
    let router = whoami([("mine", Some(Access::required())), ("maybe", Some(Access::optional()))]);
    let app = public(router).build().unwrap();
    app.start().await.unwrap();
    assert_eq!(get(&app, "/api/mine").await.text(), "null");
    let [line] = &log.lines_with("is not enforced")[..] else { panic!("not one line") };
    assert!(line.contains("WARN") && line.ends_with(r#"procedures="mine""#), "{line}");
}

#[test]
fn a_procedure_that_nobody_could_call_fails_the_build() {
    let (internal, silent) = (|| whoami([("p", Some(Access::internal()))]), whoami([("p", None)]));
    let strict = ContractAuthorizer::new(silent.contract()).unwrap();
    let with_fallback = strict.clone().fallback(ScopeAuthorizer::new([]));
    let both_ways = Access::internal().with_authentication(Authentication::Optional);
    for (service, problem) in [
        (under(AuthPolicy::guarded(users()), internal()), "Add an `InternalCredential`"),
        (
            under(
                AuthPolicy::guarded(CompositeAuthenticator::new(users()).or(gateway())),
                internal(),
            ),
            "Add an `InternalCredential`",
        ),
        (under(AuthPolicy::guarded(gateway()), whoami([("p", writer())])), "grants no such scopes"),
        (
            under(AuthPolicy::guarded(users()).authorizer(strict), silent.clone()),
            "declares no access",
        ),
        (
            create_service(silent, "test").with_rpc().with_authz(with_fallback),
            "Add an authenticator",
        ),
        (
            under(AuthPolicy::guarded(users()), whoami([("p", Some(both_ways))])),
            "cannot be anonymous",
        ),
    ] {
        let message = build_error(service);
        assert!(message.contains(": p. ") && message.contains(problem), "{message}");
    }

    let peers = InternalCredential::new(&InstallationSecret::from_bytes(&[7; 32]).unwrap(), "test");
    let either = CompositeAuthenticator::new(users()).or(peers.unwrap());
    assert!(under(AuthPolicy::guarded(either.clone()), internal()).build().is_ok());
    let ungranted = whoami([("p", Some(Access::internal().with_scopes(["write"])))]);
    assert!(
        build_error(under(AuthPolicy::guarded(either), ungranted))
            .contains("that grants its scopes")
    );
}

#[tokio::test]
async fn an_authorizer_can_say_who_is_internal() {
    let router = whoami([("sync", Some(Access::internal()))]);
    let overlay = OverlayAuthorizer::new(router.contract()).unwrap();
    let auth = AuthPolicy::guarded(users())
        .authorizer(overlay.internal_callers(|it| it.subject() == "ada"));
    let app = under(auth, router).build().unwrap();
    for (caller, status) in [(ADA, 200), (BOB, 403)] {
        assert_eq!(send(&app, "GET /api/sync", &caller, "").await.status(), status);
    }
}

#[tokio::test]
async fn an_answer_that_depends_on_its_caller_is_private_unless_the_handler_says_otherwise() {
    let shared = Procedure::<(), ()>::new("shared").get("/shared");
    let ticks = Procedure::<(), Events<u8>>::new("ticks").get("/ticks");
    let router = every_kind()
        .procedure(shared, async |cx, ()| cx.set_header("cache-control", "public, max-age=9"))
        .procedure(ticks, async |_, ()| Ok(Events::new(futures_util::stream::iter([1]))));
    let service = under(AuthPolicy::guarded(users()), router);
    let app = service.route(RouteMethod::Get, "/api/raw", async || ()).build().unwrap();
    let batch = "/api/rpc/x?batch=[%7B%22url%22:%22/api/rpc/mine%22%7D]";
    let key = ("x-api-key", "bob");
    for (path, headers, expected) in [
        ("/api/mine", &[key][..], Some("private")),
        ("/api/rpc/silent", &[key], Some("private")),
        ("/api/write", &[key], Some("private")),
        ("/api/raw", &[key], Some("private")),
        (batch, &[key, ("x-orpc-batch", "buffered")], Some("private")),
        ("/api/maybe", &[], Some("private")),
        ("/api/ticks", &[key], Some("private, no-cache, no-transform")),
        ("/api/shared", &[key], Some("public, max-age=9")),
        ("/api/open", &[key], None),
    ] {
        let answer = send(&app, &format!("GET {path}"), headers, "").await;
        assert_eq!(answer.header("cache-control"), expected, "{path}");
    }
}

#[tokio::test]
async fn every_401_has_a_challenge() {
    struct Basic;
    impl Authenticator for Basic {
        async fn authenticate(&self, _: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
            Ok(AuthnResult::missing().with_header(WWW_AUTHENTICATE, "Basic realm=shop".parse()?))
        }
    }
    let asks = Procedure::<(), ()>::new("asks").get("/asks").access(Access::anonymous());
    let router = every_kind().procedure(asks, async |cx, ()| cx.principal().map(drop));
    let app = under(AuthPolicy::guarded(users()), router.clone()).build().unwrap();
    let basic = under(AuthPolicy::guarded(Basic), router).build().unwrap();
    for (app, path, credential, challenge) in [
        (&app, "/api/mine", "", "Bearer"),
        (&app, "/api/mine", "Bearer nope", r#"Bearer error="invalid_token""#),
        (&app, "/api/asks", "", "Bearer"),
        (&basic, "/api/mine", "", "Basic realm=shop"),
    ] {
        let answer = send(app, &format!("GET {path}"), &[("authorization", credential)], "").await;
        assert_eq!((answer.status(), answer.header("www-authenticate")), (401, Some(challenge)));
    }
}

#[tokio::test]
async fn the_document_offers_a_token_where_only_the_guard_asks_for_one() {
    let router = || whoami([("me", None)]);
    let app = under(AuthPolicy::guarded(users()), router()).build().unwrap();
    let served = send(&app, "GET /api/openapi.json", &ADA, "").await.json();
    assert_eq!(served["security"][1], serde_json::json!({ "bearerAuth": [] }));
    assert!(served["paths"]["/me"]["get"]["responses"]["401"].is_object());

    let options = netscript_service::OpenApiOptions::new().title("test API").guarded();
    assert_eq!(served, router().contract().openapi(&options).unwrap());
}
