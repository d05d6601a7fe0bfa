//! A mistake in a contract or in options fails the build, and says what to change.

use std::time::Duration;

use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit};
use netscript_service::{Cors, Input, RouteMethod};

use crate::support::{build_error, public};

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)]
struct ById {
    id: u32,
}

fn router<I: Input>(procedure: Procedure<I, ()>) -> Router {
    Router::new().procedure(procedure, async |_, _| Ok(()))
}

#[track_caller]
fn refuses(router: Router, expected: &str) {
    let message = build_error(public(router));
    assert!(message.contains(expected), "{message}");
}

#[test]
fn a_route_must_fit_its_input() {
    refuses(router(Procedure::<ById>::new("a").get("/a/{slug}")), "a struct with a field `slug`");
    refuses(router(Procedure::<()>::new("a").get("/a/{id}")), "a struct with a field `id`");
    refuses(router(Procedure::<u32>::new("a").get("/a")), "a GET input must be a struct");
    refuses(router(Procedure::<ById>::new("a").get("/a/:id")), "as `{name}`");
    refuses(router(Procedure::<ById>::new("a").detailed_input()), "no fields but `params`");
}

#[test]
fn procedures_cannot_hide_each_other() {
    let at = |name, path| router(Procedure::<ById>::new(name).get(path));
    refuses(at("a", "/a/{id}").merge(at("b", "/a/{id}/")), "is the route of `a`");
    refuses(at("a", "/a").merge(at("a", "/b")), "declared twice");
    refuses(at("a", "/a").merge(at("a.b", "/b")), "`a` is a procedure, not a router");
    refuses(at("x.toJSON", "/a"), "JavaScript clients cannot call");
}

#[test]
fn a_patch_field_needs_its_default() {
    #[derive(Deserialize, JsonSchema)]
    #[allow(dead_code)]
    struct Update {
        note: Patch<String>,
    }
    refuses(router(Procedure::<Update>::new("a")), "`note` needs `#[serde(default)]`");
}

#[test]
fn a_pattern_that_cannot_be_enforced_is_refused() {
    #[derive(Deserialize, JsonSchema)]
    #[allow(dead_code)]
    struct Password {
        #[schemars(regex(pattern = "^(?=.*[0-9]).+$"))]
        text: String,
    }
    refuses(router(Procedure::<Password>::new("a")), "cannot be enforced");
}

#[test]
fn middleware_around_a_misspelled_path_is_refused() {
    let misplaced = router(Procedure::<()>::new("orders.get"))
        .around_path("order", async |cx, next: Next| next.run(cx).await);
    refuses(misplaced, "`order`, which names no procedure");
}

#[test]
fn bad_options_are_errors_and_not_panics() {
    let service = || public(Router::new());
    let limit = |count| RateLimit::new(count, Duration::from_secs(1), MemoryStore::new());
    for (service, expected) in [
        (service().with_body_limit(0), "the body limit must be at least 1 byte"),
        (
            service().with_cors(Cors::new().origins(["https://a.example/"])),
            "exactly as browsers send it",
        ),
        (service().route(RouteMethod::Get, "a", async || ()), "must start with `/`"),
        (service().route(RouteMethod::Get, "/{a}/*", async || ()), "name its end"),
        (service().with_rate_limit(limit(1)), "Rate-limit routes must not be empty"),
        (service().with_rate_limit(limit(1).routes(["/a*"])), "exact paths or end in /*"),
        (service().with_rate_limit(limit(0).routes(["/a"])), "Rate-limit limit must be from 1"),
        (service().with_rate_limit(limit(1).procedures(["nope"])), "`nope` is not served"),
        (service().with_rate_limit(limit(1).routes(["/a"]).ipv6_prefix(129)), "ipv6_prefix"),
        (service().with_rate_limit(limit(1).routes(["/a"]).smooth(0)), "burst must be positive"),
        (
            service().with_rate_limit(limit(1).routes(["/a"]).by_principal()),
            "needs an authenticator",
        ),
        (service().with_base_path("shop"), "must start with `/`"),
    ] {
        let message = build_error(service);
        assert!(message.contains(expected), "{message}");
    }
}
