//! A setting that is given twice, or that nothing would read.

use netscript_service::logging::LoggerOptions;
use netscript_service::prelude::*;
use netscript_service::{Cors, DocsOptions, HealthCheck, HealthOptions, RouteMethod, axum};
use serde_json::json;
use tower::ServiceExt;

use crate::support::{Log, batch, build_error, echo, get, public, send};

fn check(name: &str) -> HealthCheck {
    HealthCheck::new(name, async || Ok(true))
}

#[tokio::test]
async fn the_last_setting_wins_and_a_default_replaces_nothing() {
    let log = Log::capture();
    let options = ServiceOptions::new("test", AuthPolicy::public("A test"))
        .cors(Cors::new().origins(["https://old.example"]))
        .health(HealthOptions::new().check(check("first")));
    let service = define_service(echo::<()>(), options)
        .with_rpc_options(RpcOptions::new().batching())
        .with_cors(Cors::new().origins(["https://new.example"]))
        .with_openapi_options(OpenApiOptions::new().title("New spec"))
        .with_docs_options(DocsOptions::new().title("New page"))
        .with_logger_options(LoggerOptions::new().skip_paths(["/api/docs"]))
        .with_health_options(HealthOptions::new().version("new").check(check("second")));
    let app =
        service.with_rpc().with_openapi().with_docs().with_logger().with_health().build().unwrap();

    assert_eq!(batch(&app, &[], json!([{ "url": "/api/rpc/echo" }])).await, [200]);
    for (origin, allowed) in
        [("https://old.example", None), ("https://new.example", Some("https://new.example"))]
    {
        let answer = send(&app, "OPTIONS /api/echo", &[("origin", origin)], "").await;
        assert_eq!(answer.header("access-control-allow-origin"), allowed);
    }
    assert_eq!(get(&app, "/api/openapi.json").await.json()["info"]["title"], "New spec");
    assert!(get(&app, "/api/docs").await.text().contains("New page"));
    let health = get(&app, "/health").await.json();
    let shown = [&health["version"], &health["checks"][0]["name"], &health["checks"][1]["name"]];
    assert_eq!(shown, ["new", "first", "second"]);
    assert_eq!(log.lines_with("HTTP request completed").len(), 3);
}

#[test]
fn a_setting_that_nothing_would_read_fails_the_build() {
    let bare = || create_service(Router::new(), "test");
    let twice = bare().route(RouteMethod::All, "/a/{x}", async || ()).route(
        RouteMethod::Get,
        "/a/{y}",
        async || (),
    );
    for (service, problem) in [
        (bare().with_health_check(check("a")), "add `with_health()`"),
        (bare().with_readiness_check(check("a")), "add `with_health()`"),
        (twice, "`/a/{y}` is added twice"),
    ] {
        let message = build_error(service);
        assert!(message.contains(problem), "{message}");
    }
}

#[tokio::test]
async fn the_root_names_what_is_served_and_where() {
    let moved = RpcOptions::new().rpc_path("/rpc").api_path("/rest");
    let app = create_service(Router::new(), "test").with_service_info().with_rpc_options(moved);
    let info = get(&app.build().unwrap(), "/").await.json();
    assert_eq!(info["endpoints"], json!({ "rpc": "/rpc/*", "openapi": "/rest/*" }));
    assert_eq!(info["message"], "NetScript service is running.");

    let host = axum::Router::new().nest_service("/shop", public(Router::new()).build().unwrap());
    for path in ["/shop", "/shop/"] {
        let request = axum::extract::Request::get(path).body(axum::body::Body::empty()).unwrap();
        let body = host.clone().oneshot(request).await.unwrap().into_body();
        let info = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let info: serde_json::Value = serde_json::from_slice(&info).unwrap();
        assert_eq!(info["endpoints"]["docs"], "/shop/api/docs");
    }
}
