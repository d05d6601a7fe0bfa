//! No spelling of a request runs a protected handler without its credential.

use std::sync::Mutex;

use netscript_service::ServiceApp;
use netscript_service::auth::{
    Authorizer, OverlayAuthorizer, ScopeAuthorizer, ScopeRule, StaticCredentials,
};
use netscript_service::axum::extract::Request;
use netscript_service::prelude::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tower::util::MapRequestLayer;

use crate::support::{get, post, send};

/// Each procedure that ran, and whether its caller had the scope `admin`.
type Runs = Arc<Mutex<Vec<(String, bool)>>>;

fn router(runs: &Runs) -> Router {
    let admin = || Access::required().with_scopes(["admin"]);
    let procedures = [
        Procedure::<Value, ()>::new("open.item").get("/items/{id}").access(Access::anonymous()),
        Procedure::new("open.file").post("/{+path}").access(Access::anonymous()),
        Procedure::new("admin.items").get("/items/admin").access(admin()),
        Procedure::new("admin.wipe").post("/items/{id}/wipe").access(admin()),
        Procedure::new("admin.sync").access(admin()),
    ];
    procedures.into_iter().fold(Router::new(), |router, procedure| {
        let runs = Arc::clone(runs);
        router.procedure(procedure, move |cx, _| {
            let is_admin = cx.try_principal().is_some_and(|caller| caller.has_scope("admin"));
            runs.lock().unwrap().push((cx.procedure().name().to_owned(), is_admin));
            async { Ok(()) }
        })
    })
}

fn tokens() -> StaticCredentials {
    StaticCredentials::new([
        ("user", Principal::new("u")),
        ("admin", Principal::new("a").with_scopes(["admin"])),
    ])
}

fn rewrite(mut request: Request) -> Request {
    let header = |name| Some(request.headers().get(name)?.to_str().ok()?.to_owned());
    let (path, method) = (header("x-path"), header("x-method"));
    path.into_iter().for_each(|path| *request.uri_mut() = path.parse().unwrap());
    method.into_iter().for_each(|method| *request.method_mut() = method.parse().unwrap());
    request
}

fn guarded(router: Router, authorizer: impl Authorizer) -> ServiceApp {
    let auth =
        AuthPolicy::guarded(tokens()).authorizer(authorizer).allow_anonymous(["/api", "/rpc"]);
    let options = ServiceOptions::new("test", auth).rpc(RpcOptions::new().alias("/rpc").batching());
    define_service(router, options.layer(MapRequestLayer::new(rewrite))).build().unwrap()
}

/// A real path, with some segments respelled and some noise put in.
fn paths() -> impl Strategy<Value = String> {
    let real = [
        "/api/items/admin",
        "/api/items/7/wipe",
        "/api/admin/sync",
        "/api/rpc/admin/sync",
        "/rpc/admin/items",
        "/api/items/7",
        "/api/rpc/open/item",
    ];
    (
        select(real.to_vec()),
        prop::collection::vec(0..24_u8, 5),
        select(vec!["", "", "/", "//", "/.", "?x=/../"]),
    )
        .prop_map(|(path, changes, end)| {
            let respell = |(segment, change): (&str, u8)| match change {
                0 => format!("/%{:02x}{}", segment.as_bytes()[0], &segment[1..]),
                1 => format!("/{}", segment.to_uppercase()),
                2 => format!("//{segment}"),
                3 => format!("/./{segment}"),
                4 => format!("/x/../{segment}"),
                5 => format!("/x/%2E%2e/{segment}"),
                6 => format!("/x%2F..%2F{segment}"),
                7 => format!("/{segment};x"),
                8 => format!("/../{segment}"),
                _ => format!("/{segment}"),
            };
            path.split('/').skip(1).zip(changes).map(respell).collect::<String>() + end
        })
}

#[test]
fn no_path_method_batch_or_rewrite_gets_past_the_guards() {
    let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
    let runs = Runs::default();
    let router = router(&runs);
    let apps = [
        guarded(router.clone(), ContractAuthorizer::new(router.contract()).unwrap()),
        guarded(router.clone(), OverlayAuthorizer::new(router.contract()).unwrap()),
        guarded(router.clone(), ScopeAuthorizer::new([]).deny_by_default(false)),
    ];
    let methods = || select(vec!["GET", "GET", "POST", "POST", "POST", "PUT", "HEAD", "DELETE"]);
    let requests = (
        (0..3_usize, methods(), paths(), select(vec!["", "Bearer user", "Bearer admin"])),
        (prop::option::of(methods()), prop::option::of(paths())),
        prop::option::weighted(0.3, prop::collection::vec((methods(), paths()), 1..4)),
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let config = Config {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&requests, |((app, method, path, credential), (new_method, new_path), items)| {
        let mut headers = vec![("authorization", credential)];
        headers.extend(new_method.map(|method| ("x-method", method)));
        headers.extend(new_path.as_deref().map(|path| ("x-path", path)));
        headers.extend(items.as_ref().map(|_| ("x-orpc-batch", "buffered")));
        let item = |(method, path)| {
            json!({ "method": method, "url": format!("http://host{path}"), "headers": { "authorization": "Bearer admin" } })
        };
        let body = items.map_or(json!({}), |items| items.into_iter().map(item).collect());
        let known = runs.lock().unwrap().len();
        runtime.block_on(send(&apps[app], &format!("{method} {path}"), &headers, body.to_string()));
        for (name, is_admin) in &runs.lock().unwrap()[known..] {
            prop_assert!(name.starts_with("open.") || (*is_admin && credential == "Bearer admin"), "{name} ran");
        }
        Ok(())
    });
    outcome.unwrap();
    for name in ["open.item", "open.file", "admin.items", "admin.wipe", "admin.sync"] {
        assert!(runs.lock().unwrap().iter().any(|(ran, _)| ran == name), "no case reached {name}");
    }
}

#[tokio::test]
async fn chained_authorizers_must_both_allow_and_see_the_procedure() {
    let router = router(&Runs::default());
    let no_sync =
        ScopeRule::when(|request| request.procedure().is_some_and(|p| p.name() == "admin.sync"))
            .roles(["ops"]);
    let both = ContractAuthorizer::new(router.contract())
        .unwrap()
        .and(ScopeAuthorizer::new([no_sync]).deny_by_default(false));
    let app = guarded(router, both);
    let admin = [("authorization", "Bearer admin")];
    assert_eq!(send(&app, "GET /api/items/admin", &admin, "").await.status(), 200);
    assert_eq!(
        send(&app, "POST /rpc/admin/sync", &admin, "").await.json()["message"],
        "authz.missing-role:ops"
    );
    assert_eq!(get(&app, "/api/items/admin").await.status(), 401);
}

#[tokio::test]
async fn the_default_guard_follows_procedures_outside_api() {
    let service = create_service(crate::support::echo::<()>(), "test").with_authn(tokens());
    let app = service
        .with_rpc_options(RpcOptions::new().alias("/rpc").api_path("/rest"))
        .build()
        .unwrap();
    for path in ["/api/rpc/echo", "/rpc/echo", "/rest/echo"] {
        assert_eq!(post(&app, path, "").await.status(), 401, "{path}");
    }
}

#[tokio::test]
async fn a_deprecated_copy_inherits_the_access_of_its_replacement() {
    let current = Router::new().nest("v1", router(&Runs::default()));
    let old = Router::new().procedure(Procedure::<(), ()>::new("admin.sync"), async |_, ()| Ok(()));
    let auth = AuthPolicy::guarded(tokens())
        .authorizer(OverlayAuthorizer::new(current.contract()).unwrap());
    let rpc = RpcOptions::new()
        .rpc_router(current.clone().merge(old))
        .deprecated_route("/api/rpc/admin", "/api/rpc/v1/admin");
    let app = define_service(current, ServiceOptions::new("test", auth).rpc(rpc)).build().unwrap();
    for (token, status) in [("Bearer user", 403), ("Bearer admin", 200)] {
        assert_eq!(
            send(&app, "POST /api/rpc/admin/sync", &[("authorization", token)], "").await.status(),
            status
        );
    }
}
