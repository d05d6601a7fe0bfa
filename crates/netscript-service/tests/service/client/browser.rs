//! Sessions that an auth service vouches for.

use std::time::Duration;

use netscript_service::auth::{Authenticator, AuthnRequest, BrowserAuthenticator};
use netscript_service::http::{HeaderMap, Method};
use netscript_service::prelude::*;
use serde_json::{Value, json};

use super::loopback::{Script, Step, hang_up, reply};
use crate::support::{Log, send};

/// `accepted <subject>`, the reason for a rejection, or `error: <text>`.
pub(super) async fn verdict(sessions: &BrowserAuthenticator, authorization: &str) -> String {
    let mut headers = HeaderMap::new();
    headers.insert("authorization", authorization.parse().unwrap());
    match sessions.authenticate(AuthnRequest::new(&Method::GET, "/api", &headers)).await {
        Ok(result) => {
            result.outcome().map_or_else(Into::into, |p| format!("accepted {}", p.subject()))
        }
        Err(error) => format!("error: {error}"),
    }
}

fn answer(value: Value) -> Step {
    reply("200 OK", &json!({ "json": value }).to_string())
}

/// An active session, with the value at `pointer` replaced.
fn session_with(pointer: &str, value: Value) -> Step {
    let session = json!({
        "id": "s1", "state": "active", "subject": "ada", "scopes": ["orders:read"], "roles": ["admin"],
        "claims": { "tenant": "acme" }, "expiresAt": "9999-01-01T00:00:00Z",
    });
    let mut whole = json!({ "authenticated": true, "session": session });
    *whole.pointer_mut(pointer).unwrap() = value;
    answer(whole)
}

fn active() -> Step {
    session_with("/authenticated", json!(true))
}

fn error(defined: bool, code: &str) -> Step {
    let error =
        json!({ "defined": defined, "code": code, "status": 401, "message": "t0ken is bad" });
    reply("401 X", &json!({ "json": error }).to_string())
}

#[tokio::test]
async fn each_rejection_has_its_reason() {
    for (step, reason) in [
        (error(true, "UNAUTHORIZED"), "remote_session_unauthorized"),
        (answer(json!({ "authenticated": true })), "remote_session_not_active"),
        (session_with("/authenticated", json!(false)), "remote_session_not_active"),
        (session_with("/session/state", json!("revoked")), "remote_session_not_active"),
        (session_with("/session/expiresAt", json!(Date::now())), "remote_session_expired"),
    ] {
        let server = Script::start([step]).await;
        let sessions = BrowserAuthenticator::at(server.origin()).unwrap();
        assert_eq!(verdict(&sessions, "Bearer t0ken").await, reason);
        assert_eq!(verdict(&sessions, "Basic t0ken").await, "remote_session_bearer_missing");
        assert_eq!(server.requests(), ["POST /api/rpc/v1/auth/session HTTP/1.1"]);
    }
}

#[tokio::test]
async fn an_unclear_answer_is_an_error_that_quotes_nothing() {
    for step in [
        hang_up(),
        error(false, "UNAUTHORIZED"),
        error(true, "t0ken"),
        reply("401 X", r#"{"error":"UNAUTHORIZED"}"#),
        reply("503 X", ""),
        reply("200 OK", ""),
        session_with("/authenticated", json!("t0ken")),
        session_with("/session/scopes", json!("t0ken")),
        session_with("/session/subject", json!(" ")),
        session_with("/session/expiresAt", json!("never")),
    ] {
        let server = Script::start([step, active()]).await;
        let sessions = BrowserAuthenticator::at(server.origin()).unwrap();
        let verdict = verdict(&sessions, "Bearer t0ken").await;
        assert!(verdict.starts_with("error: ") && !verdict.contains("t0ken"), "{verdict}");
    }
}

#[tokio::test]
async fn a_service_asks_on_every_request() {
    let server = Script::start([active(), error(true, "UNAUTHORIZED"), hang_up()]).await;
    let sessions = BrowserAuthenticator::at(server.origin()).unwrap();
    let me = Procedure::<(), Principal>::new("me");
    let router = Router::new().procedure(me, async |cx, ()| Ok(cx.principal()?.clone()));
    let options = ServiceOptions::new("shop", AuthPolicy::guarded(sessions));
    let app = define_service(router, options).build().unwrap();
    let log = Log::capture();
    let call = async || send(&app, "POST /api/me", &[("authorization", "bearer  t0ken")], "").await;

    let principal = json!({
        "subject": "ada", "scopes": ["orders:read"], "roles": ["admin"], "scheme": "bearer",
        "claims": { "tenant": "acme" },
    });
    assert_eq!(call().await.json(), principal);
    assert_eq!((call().await.status(), call().await.status()), (401, 503));
    assert_eq!(server.headers("authorization"), ["Bearer t0ken"; 3]);
    assert_eq!((log.lines_with("authn.error").len(), log.lines_with("t0ken").len()), (1, 0));
}

#[tokio::test]
async fn the_options_apply() {
    let server = Script::start([active(), Step::Stall(String::new())]).await;
    // This address reaches the same listener, but is none of those that the cleartext rule trusts.
    let sessions = BrowserAuthenticator::at(format!("http://0.0.0.0:{}", server.port)).unwrap();
    assert!(verdict(&sessions, "Bearer a").await.contains("require secure transport"));

    for name in ["", "a/b", "..", "a?b"] {
        assert!(sessions.clone().router_name(name).is_err(), "{name}");
    }
    let sessions = sessions.allow_insecure_transport().router_name("login").unwrap();
    assert_eq!(verdict(&sessions, "Bearer a").await, "accepted ada");
    assert_eq!(server.requests(), ["POST /api/rpc/v1/login/session HTTP/1.1"]);

    let hasty = sessions.timeout(Duration::from_millis(100));
    assert!(verdict(&hasty, "Bearer a").await.ends_with("100ms"));
}
