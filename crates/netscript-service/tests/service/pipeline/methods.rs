//! `HEAD`, and methods that a path does not take.

use netscript_service::auth::{ScopeAuthorizer, ScopeRule};
use netscript_service::http::Method;
use netscript_service::prelude::*;
use serde_json::Value;

use crate::support::{ADA, BOB, get, public, send, under, users, whoami};

#[tokio::test]
async fn head_runs_a_get_procedure_with_its_query_and_sends_no_body() {
    let find = Procedure::<Value, Value>::new("find").get("/find");
    let probe = Procedure::<(), ()>::new("probe").route(Method::HEAD, "/own").status(204);
    let router = whoami([("own", None)]).procedure(find, async |_, query| Ok(query));
    let app = public(router.procedure(probe, async |_, ()| Ok(()))).build().unwrap();
    let length = get(&app, "/api/find?q=lamp").await.text().len().to_string();
    let head = send(&app, "HEAD /api/find?q=lamp", &[], "").await;
    assert_eq!(
        (head.status(), head.text(), head.header("content-length")),
        (200, "", Some(&*length))
    );
    assert_eq!(send(&app, "HEAD /api/own", &[], "").await.status(), 204);
}

#[tokio::test]
async fn head_meets_the_rules_for_get() {
    let reads = ScopeRule::when(|request| request.method() == Method::GET).scopes(["write"]);
    let auth = AuthPolicy::guarded(users())
        .authorizer(ScopeAuthorizer::new([reads]).deny_by_default(false));
    let app = under(auth, whoami([("mine", None)])).build().unwrap();
    for (caller, status) in [(ADA, 200), (BOB, 403)] {
        assert_eq!(send(&app, "HEAD /api/mine", &caller, "").await.status(), status);
    }
}

#[tokio::test]
async fn whoever_may_know_a_path_is_told_its_methods() {
    let writer = || Access::required().with_scopes(["write"]);
    let post = |name| {
        Procedure::<(), ()>::new(format!("post_{name}")).post(format!("/{name}")).access(writer())
    };
    let router = whoami([("open", Some(Access::anonymous()))])
        .procedure(post("open"), async |_, ()| Ok(()))
        .procedure(post("closed"), async |_, ()| Ok(()));
    let strict = ContractAuthorizer::new(router.contract()).unwrap();
    for auth in [AuthPolicy::guarded(users()), AuthPolicy::guarded(users()).authorizer(strict)] {
        let app = under(auth, router.clone()).build().unwrap();
        for (line, headers, status, allow) in [
            ("PUT /api/open", &[][..], 405, Some("GET, HEAD, POST")),
            ("PUT /api/closed", &[], 401, None),
            ("PUT /api/closed", &BOB, 405, Some("POST")),
            ("GET /api/rpc/post_closed", &ADA, 405, Some("POST, PUT, PATCH, DELETE")),
            ("DELETE /", &[], 405, Some("GET, HEAD")),
        ] {
            let answer = send(&app, line, headers, "").await;
            assert_eq!((answer.status(), answer.header("allow")), (status, allow), "{line}");
        }
    }
}
