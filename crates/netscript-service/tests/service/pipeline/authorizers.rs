//! An application's own authorizer, around one of ours.

use netscript_service::RouteMethod;
use netscript_service::auth::{Authorizer, AuthzDecision, AuthzRequest, Coverage};
use netscript_service::http::Method;
use netscript_service::prelude::*;

use crate::support::{ADA, BOB, EVE, Log, build_error, get, send, under, users, whoami};

/// Keeps Eve out, and leaves the rest to the contract.
struct Suspensions {
    inner: ContractAuthorizer,
    passes_coverage_on: bool,
}

impl Authorizer for Suspensions {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        if request.principal().subject() == "eve" {
            return Ok(AuthzDecision::deny("suspended"));
        }
        self.inner.authorize(request).await
    }

    fn coverage(&self) -> Coverage {
        if self.passes_coverage_on { self.inner.coverage() } else { Coverage::default() }
    }
}

fn router() -> Router {
    let writer = Access::required().with_scopes(["write"]);
    whoami([("mine", Some(Access::required())), ("write", Some(writer))])
}

fn ours() -> ContractAuthorizer {
    ContractAuthorizer::new(router().contract()).unwrap()
}

#[tokio::test]
async fn a_wrapper_adds_its_rule_and_is_tested_with_a_procedure() -> Result<(), BoxError> {
    let (router, wrapper) = (router(), Suspensions { inner: ours(), passes_coverage_on: false });
    let write = &router.contract().procedures()[1];
    for (caller, denial) in [
        (Principal::new("ada").with_scopes(["write"]), None),
        (Principal::new("bob"), Some("authz.missing-scope:write")),
        (Principal::new("eve"), Some("suspended")),
    ] {
        let request = AuthzRequest::new(&caller, &Method::GET, "/api/write").with_procedure(write);
        assert_eq!(wrapper.authorize(request).await?.denial(), denial);
    }

    let app = under(AuthPolicy::guarded(users()).authorizer(wrapper), router).build()?;
    for (path, caller, status) in
        [("mine", BOB, 200), ("mine", EVE, 403), ("write", BOB, 403), ("write", ADA, 200)]
    {
        assert_eq!(send(&app, &format!("GET /api/{path}"), &caller, "").await.status(), status);
    }
    Ok(())
}

#[tokio::test]
async fn a_wrapper_that_loses_what_ours_guards_admits_no_principal() -> Result<(), BoxError> {
    let log = Log::capture();
    let app = |passes_coverage_on| {
        let inner = ours().raw_route("/hook", Access::required())?;
        let auth =
            AuthPolicy::guarded(users()).authorizer(Suspensions { inner, passes_coverage_on });
        under(auth, router()).route(RouteMethod::Get, "/hook", async || ()).build()
    };
    assert_eq!(get(&app(true)?, "/hook").await.status(), 401);
    assert_eq!(send(&app(true)?, "GET /hook", &BOB, "").await.status(), 200);
    assert_eq!(send(&app(false)?, "GET /api/mine", &BOB, "").await.status(), 403);
    assert_eq!(log.lines_with("must return its `coverage()`").len(), 1);

    let wrapper = Suspensions { inner: ours(), passes_coverage_on: false };
    let auth = AuthPolicy::guarded(users()).authorizer(wrapper).allow_anonymous(["/api/rpc"]);
    let app = under(auth, router().merge(whoami([("silent", None)]))).build()?;
    assert_eq!(send(&app, "GET /api/mine", &BOB, "").await.status(), 403);
    Ok(())
}

#[test]
fn an_authorizer_over_a_contract_that_says_otherwise_fails_the_build() {
    let served = whoami([("write", Some(Access::anonymous()))]);
    let message = build_error(under(AuthPolicy::guarded(users()).authorizer(ours()), served));
    assert!(message.contains("not enforced: write"), "{message}");
}
