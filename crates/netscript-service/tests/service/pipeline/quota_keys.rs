//! Quotas by principal, by tenant and by input.

use std::sync::atomic::{AtomicUsize, Ordering};

use netscript_service::client::Client;
use netscript_service::prelude::*;
use netscript_service::rate_limit::RateLimitLayer;
use serde_json::json;

use super::quotas::quota;
use crate::support::{ADA, BOB, EVE, batch, build_error, echo, public, send, under, users, whoami};

fn router() -> Router {
    let writer = Access::required().with_scopes(["write"]);
    whoami([("maybe", Some(Access::optional())), ("write", Some(writer))])
}

#[tokio::test]
async fn a_principal_has_one_quota_on_every_transport() {
    let service = under(AuthPolicy::guarded(users()), router());
    let app = service.with_rate_limit(quota(3).routes(["/api/*"]).by_principal()).build().unwrap();
    // What the guards refuse spends nobody's quota.
    assert_eq!(send(&app, "GET /api/write", &BOB, "").await.status(), 403);
    assert_eq!(send(&app, "GET /api/maybe", &BOB, "").await.status(), 200);
    assert_eq!(send(&app, "POST /api/rpc/maybe", &[("x-api-key", "bob")], "").await.status(), 200);
    let item = json!({ "url": "/api/rpc/maybe" });
    assert_eq!(batch(&app, &BOB, json!([item, item])).await, [200, 429]);

    let refused = send(&app, "GET /api/maybe", &BOB, "").await;
    assert_eq!(
        (refused.text(), refused.header("retry-after")),
        (r#"{"error":"RATE_LIMITED"}"#, Some("59"))
    );
    let in_memory = Client::new(app.clone()).with_bearer("bob");
    let error =
        in_memory.call(Procedure::<(), Option<String>>::new("maybe"), ()).await.unwrap_err();
    assert_eq!(error.remote().unwrap().retry_after().unwrap().as_secs(), 59);
    assert_eq!(send(&app, "GET /api/maybe", &ADA, "").await.status(), 200);
}

#[tokio::test]
async fn a_tenant_shares_a_quota_and_others_count_by_subject_or_address() {
    let service = under(AuthPolicy::guarded(users()), router());
    let app =
        service.with_rate_limit(quota(1).procedures(["maybe"]).by_claim("tenant")).build().unwrap();
    for (peer, headers, status) in [
        ("10.0.0.1:1", &ADA[..], 200),
        ("10.0.0.2:1", &BOB, 429),
        ("10.0.0.1:1", &EVE, 200),
        ("10.0.0.2:1", &EVE, 429),
        ("10.0.0.1:1", &[], 200),
        ("10.0.0.1:2", &[], 429),
        ("10.0.0.2:1", &[], 200),
    ] {
        let answer =
            send(&app.with_peer(peer.parse().unwrap()), "GET /api/maybe", headers, "").await;
        assert_eq!(answer.status(), status, "{peer} {headers:?}");
    }
}

static EMAILS_READ: AtomicUsize = AtomicUsize::new(0);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Login {
    #[serde(deserialize_with = "counted")]
    email: String,
}

fn counted<'de, D: serde::Deserializer<'de>>(email: D) -> Result<String, D::Error> {
    String::deserialize(email).inspect(|_| {
        EMAILS_READ.fetch_add(1, Ordering::Relaxed);
    })
}

#[tokio::test]
async fn an_input_is_counted_as_its_handler_gets_it_however_it_was_written() {
    let attempts =
        quota(4).procedures(["echo"]).by_input(|login: &Login| login.email.to_lowercase());
    let router = echo::<Login>().around(async |cx, next: Next| next.run(cx).await);
    let app = public(router).with_rate_limit(attempts).build().unwrap();
    let (json, form) = ("application/json", "application/x-www-form-urlencoded");
    let first = send(&app, "POST /api/echo", &[], r#"{"email":"Ada@x"}"#).await;
    assert_eq!((first.text(), EMAILS_READ.load(Ordering::Relaxed)), (r#"{"email":"Ada@x"}"#, 1));
    for (path, content_type, body, status) in [
        ("/api/echo", form, "email=ada%40x", 200),
        ("/api/echo", json, r#"{"email":7}"#, 400),
        ("/api/echo", json, r#"{"email":"bob@x","email":"\u0061da@x"}"#, 200),
        ("/api/rpc/echo", json, r#"{"json":{"email":"ADA@X"}}"#, 200),
        ("/api/echo", json, r#"{"email":"ada@x"}"#, 429),
    ] {
        let answer =
            send(&app, &format!("POST {path}"), &[("content-type", content_type)], body).await;
        assert_eq!(answer.status(), status, "{body}");
    }
    let item = |email| json!({ "url": "/api/rpc/echo", "body": { "json": { "email": email } } });
    assert_eq!(batch(&app, &[], json!([item("ada@x"), item("bob@x")])).await, [429, 200]);
}

#[test]
fn a_key_that_could_never_be_read_is_refused() {
    let by_email = || quota(1).by_input(|login: &Login| login.email.clone());
    for (limit, problem) in [
        (by_email().procedures(["echo"]), "which is not the input of `echo`"),
        (by_email().routes(["/api/echo"]), "selects with `procedures`"),
    ] {
        let message = build_error(public(echo::<u8>()).with_rate_limit(limit));
        assert!(message.contains(problem), "{message}");
    }
    assert!(RateLimitLayer::new(quota(1).routes(["/*"]).by_principal()).is_err());
}
