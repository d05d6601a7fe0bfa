//! A message and the call in it are judged and counted as one.

use std::sync::atomic::{AtomicUsize, Ordering};

use netscript_service::auth::{Authenticator, AuthnRequest, AuthnResult};
use netscript_service::prelude::*;
use netscript_service::rate_limit::RateLimit;
use serde_json::json;

use super::{call, echo, list, request};
use crate::pipeline::quotas::quota;
use crate::support::{ADA, BOB, Log, send, under, users};

fn router() -> Router {
    echo::<u8>("one").merge(echo::<u8>("two"))
}

fn limited(limit: RateLimit) -> netscript_service::ServiceApp {
    under(AuthPolicy::guarded(users()), router()).with_rate_limit(limit).with_mcp().build().unwrap()
}

#[tokio::test]
async fn a_message_is_authenticated_once() {
    struct Counting(Arc<AtomicUsize>);

    impl Authenticator for Counting {
        async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
            assert_eq!(request.path(), "/api/mcp");
            self.0.fetch_add(1, Ordering::Relaxed);
            Ok(AuthnResult::accept(Principal::new("ada")))
        }
    }

    let count = Arc::new(AtomicUsize::new(0));
    let app = under(AuthPolicy::guarded(Counting(Arc::clone(&count))), router()).with_mcp();
    let app = app.build().unwrap();
    assert_eq!(list(&app, &[]).await.as_array().unwrap().len(), 2);
    assert_eq!(call(&app, &[], "one", json!({ "input": 1 })).await.output()["result"], 1);
    assert_eq!(count.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn a_quota_on_the_endpoint_counts_each_message_once() {
    for path in ["/api/mcp", "/api/*"] {
        let on_path = || quota(3).routes([path]).announce();
        for limit in [on_path(), on_path().by_principal(), on_path().key(|_| "all".into())] {
            let app = limited(limit);
            let one = || call(&app, &ADA, "one", json!({ "input": 1 }));
            let first = one().await;
            assert_eq!(first.0.headers().get_all("ratelimit").iter().count(), 1);
            assert_eq!(request(&app, &ADA, "ping", json!({})).await.status(), 200);
            assert_eq!(call(&app, &ADA, "unknown", json!({})).await.status(), 200);
            assert_eq!(one().await.status(), 429, "{path}");
            assert_eq!(request(&app, &ADA, "ping", json!({})).await.status(), 429);
        }
    }
}

#[tokio::test]
async fn a_refused_credential_spends_the_quota_of_its_address() {
    let app = limited(quota(1).routes(["/api/*"]));
    for status in [401, 429] {
        assert_eq!(
            request(&app, &[("x-api-key", "guess")], "ping", json!({})).await.status(),
            status
        );
    }
}

#[tokio::test]
async fn a_refused_call_spends_the_quota_of_its_procedure_and_no_other() {
    let (app, guess) = (limited(quota(1).procedures(["one"])), [("x-api-key", "guess")]);
    let large = json!({ "input": 1, "padding": "x".repeat(300_000) });
    assert_eq!(call(&app, &guess, "one", large).await.status(), 401);
    for (caller, name, status) in [
        (guess, "two", 401),
        (guess, "one", 401),
        (guess, "one", 429),
        (ADA, "one", 429),
        (ADA, "two", 200),
    ] {
        assert_eq!(call(&app, &caller, name, json!({ "input": 1 })).await.status(), status);
    }
}

#[tokio::test]
async fn the_log_names_the_procedure_of_every_call() {
    let (app, log) = (under(AuthPolicy::guarded(users()), router()), Log::capture());
    let app = app.with_body_limit(20).with_rate_limit(quota(2).procedures(["one"]));
    let app = app.with_mcp().build().unwrap();
    for input in [json!(1), json!("x".repeat(20)), json!(1)] {
        call(&app, &ADA, "one", json!({ "input": input })).await;
    }
    let lines = log.lines_with("HTTP request completed");
    for (at, part) in [
        r#"status=200 procedure="one" duration"#,
        r#"status=200 procedure="one" code="PAYLOAD_TOO_LARGE""#,
        r#"status=429 procedure="one""#,
    ]
    .into_iter()
    .enumerate()
    {
        assert!(lines[at].contains(part), "{lines:?}");
    }
}

#[tokio::test]
async fn a_tool_shares_its_procedures_quota_by_principal_or_by_input() {
    let of_one = || quota(2).procedures(["one"]);
    for (limit, other_caller, other_input) in
        [(of_one().by_principal(), 200, 429), (of_one().by_input(u8::to_string), 429, 200)]
    {
        let app = limited(limit);
        assert_eq!(send(&app, "POST /api/one", &ADA, "1").await.status(), 200);
        for (caller, name, input, status) in [
            (ADA, "one", 1, 200),
            (ADA, "one", 1, 429),
            (ADA, "two", 1, 200),
            (BOB, "one", 1, other_caller),
            (ADA, "one", 2, other_input),
        ] {
            assert_eq!(call(&app, &caller, name, json!({ "input": input })).await.status(), status);
        }
    }
}

#[tokio::test]
async fn the_endpoint_can_have_access_of_its_own() {
    let anyone = Procedure::<(), ()>::new("open").access(Access::anonymous()).tool();
    let router = Router::new().procedure(anyone, async |_, ()| Ok(()));
    let agents = Access::required().with_scopes(["write"]);
    let authorizer =
        ContractAuthorizer::new(router.contract()).unwrap().raw_route("/api/mcp", agents);
    let auth = AuthPolicy::guarded(users()).authorizer(authorizer.unwrap());
    let app = under(auth, router).with_mcp().build().unwrap();
    assert_eq!(call(&app, &ADA, "open", json!({})).await.status(), 200);
    let refused = call(&app, &BOB, "open", json!({})).await;
    let challenge = r#"Bearer error="insufficient_scope", scope="write""#;
    assert_eq!((refused.status(), refused.header("www-authenticate")), (403, Some(challenge)));
}

#[tokio::test]
async fn the_log_names_a_failed_tool_and_hides_its_secrets() {
    let (app, log) = (under(AuthPolicy::guarded(users()), router()), Log::capture());
    let app = app.with_rpc_options(RpcOptions::new().debug(true)).with_mcp().build().unwrap();
    call(&app, &ADA, "one", json!({ "input": { "password": "hunter2" } })).await.tool_error();
    assert_eq!(log.lines_with("RPC procedure started").len(), 1);
    let line = &log.lines_with("HTTP request completed")[0];
    assert!(line.contains(r#"procedure="one" code="BAD_REQUEST""#), "{line}");
    assert_eq!(log.lines_with("hunter2"), [""; 0]);
}
