//! A service, or its pieces, inside another app.

use std::time::Duration;

use http_body_util::BodyExt;
use netscript_service::axum::body::Body;
use netscript_service::axum::routing::post;
use netscript_service::bytes::Bytes;
use netscript_service::http::Request;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit, RateLimitLayer};
use netscript_service::{BodyLimitLayer, DocsOptions, HealthCheck, HealthOptions, axum, handlers};
use serde_json::json;
use tower::ServiceExt;

use crate::support::{Answer, echo, get, public};

async fn ask(
    host: &axum::Router,
    request: netscript_service::http::request::Builder,
    body: &str,
) -> Answer {
    let response =
        host.clone().oneshot(request.body(Body::from(body.to_owned())).unwrap()).await.unwrap();
    let (head, body) = response.into_parts();
    Answer(netscript_service::http::Response::from_parts(
        head,
        body.collect().await.unwrap().to_bytes(),
    ))
}

#[tokio::test]
async fn under_a_prefix_routes_docs_and_batches_work() {
    let host =
        axum::Router::new().nest_service("/t/{tenant}", public(echo::<u8>()).build().unwrap());
    assert_eq!(ask(&host, Request::post("/t/acme/api/echo"), "7").await.text(), "7");
    let spec = ask(&host, Request::get("/t/acme/api/openapi.json"), "").await.json();
    assert_eq!(spec["servers"], json!([{ "url": "/t/acme/api" }]));
    let page = ask(&host, Request::get("/t/acme/api/docs"), "").await;
    assert!(
        page.text().contains("/t/acme/api/docs/scalar.js")
            && page.text().contains("/t/acme/api/openapi.json")
    );

    let batch = Request::post("/t/acme/api/rpc/echo/__batch__").header("x-orpc-batch", "buffered");
    let items = r#"[{"url":"http://h/t/acme/api/rpc/echo","body":{"json":7}}]"#;
    assert_eq!(ask(&host, batch, items).await.json()[0]["body"]["json"], 7);
}

#[tokio::test]
async fn a_base_path_moves_links_and_the_page_escapes_its_text() {
    let docs = DocsOptions::new().title("</title><b>").spec_url("</script><b>");
    let service = create_service(Router::new(), "test").with_openapi().with_docs_options(docs);
    let app = service
        .with_rpc_options(RpcOptions::new().api_path("/rest"))
        .with_base_path("/shop/")
        .build()
        .unwrap();
    assert_eq!(get(&app, "/api/openapi.json").await.json()["servers"][0]["url"], "/shop/rest");
    let page = get(&app, "/api/docs").await;
    assert!(page.text().contains("/shop/api/docs/scalar.js") && !page.text().contains("<b>"));
}

#[tokio::test]
async fn each_piece_mounts_alone() -> Result<(), BoxError> {
    let open = || AuthPolicy::public("A test");
    let down = HealthCheck::new("down", async || Ok(false));
    let quota =
        RateLimit::new(1, Duration::from_secs(1 << 32), MemoryStore::new()).routes(["/live"]);
    let host = axum::Router::new()
        .route("/health", handlers::health(HealthOptions::new().check(down.clone())))
        .route("/live", handlers::liveness())
        .route("/ready", handlers::readiness(HealthOptions::new().readiness_check(down)))
        .route(
            "/spec",
            handlers::openapi(echo::<u8>().contract(), &OpenApiOptions::new().server("/rest"))?,
        )
        .route("/docs", handlers::docs(DocsOptions::new()))
        .route("/script", handlers::docs_script())
        .route("/upload", post(async |_: Bytes| ()))
        .nest_service("/rpc", handlers::rpc(echo::<u8>(), open())?)
        .nest_service("/rest", handlers::rest(echo::<u8>(), open())?)
        .fallback_service(handlers::not_found("host"))
        .layer(BodyLimitLayer::new(20)?)
        .layer(RateLimitLayer::new(quota)?);
    for (path, status, text) in [
        ("/health", 503, "unhealthy"),
        ("/live", 200, "ok"),
        ("/live", 429, "RATE_LIMITED"),
        ("/ready", 503, "false"),
        ("/spec", 200, "/rest"),
        ("/docs", 200, "API Documentation"),
        ("/script", 200, "createApiReference"),
        ("/nope", 404, "on host service"),
    ] {
        let answer = ask(&host, Request::get(path), "").await;
        assert!(answer.status() == status && answer.text().contains(text), "{path}");
    }
    assert_eq!(
        ask(&host, Request::post("/rpc/echo"), r#"{"json":7}"#).await.text(),
        r#"{"json":7}"#
    );
    assert_eq!(ask(&host, Request::post("/rest/echo"), "7").await.text(), "7");
    assert_eq!(ask(&host, Request::post("/upload"), &"x".repeat(21)).await.status(), 413);
    Ok(())
}
