//! Tower layers and raw routes.

use std::time::Duration;

use netscript_service::RouteMethod::Get;
use netscript_service::axum::extract::{Path, Request, WebSocketUpgrade};
use netscript_service::axum::middleware::{Next, from_fn};
use netscript_service::axum::response::Response;
use netscript_service::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tower::timeout::TimeoutLayer;
use tower::util::MapRequestLayer;

use crate::support::{echo, get, post, public, send};

#[tokio::test]
async fn a_layer_can_change_the_body_type() {
    let limited = MapRequestLayer::new(|request: Request| {
        request.map(|body| http_body_util::Limited::new(body, 5))
    });
    let app = public(echo::<u32>()).layer(limited).build().unwrap();
    assert_eq!(post(&app, "/api/echo", "7").await.text(), "7");
    assert_eq!(post(&app, "/api/echo", "1234567").await.status(), 400);
}

#[tokio::test(start_paused = true)]
async fn a_layer_that_fails_or_panics_is_a_500_with_the_earlier_stages_applied() {
    async fn explode(request: Request, next: Next) -> Response {
        assert_ne!(request.uri().path(), "/panic", "secret");
        next.run(request).await
    }
    let service = public(Router::new())
        .layer(from_fn(explode))
        .layer(TimeoutLayer::new(Duration::from_secs(1)));
    let app = service.route(Get, "/slow", std::future::pending::<()>).build().unwrap();
    for path in ["/panic", "/slow"] {
        let answer = get(&app, path).await;
        assert_eq!(
            answer.text(),
            r#"{"error":"INTERNAL_ERROR","message":"Internal server error"}"#
        );
        assert!(answer.header("x-request-id").is_some() && answer.header("vary").is_some());
    }
}

#[tokio::test]
async fn raw_routes_match_the_decoded_path_and_get_their_parameters() {
    let app = public(Router::new())
        .route(Get, "/café/{id}/{+rest}", async |Path((id, rest)): Path<(String, String)>| {
            format!("{id}|{rest}")
        })
        .route(Get, "/exact", async || "exact")
        .build()
        .unwrap();
    assert_eq!(get(&app, "/%63af%c3%a9/a%2Fb/c/d").await.text(), "a/b|c/d");
    assert_eq!(get(&app, "/exact/").await.status(), 404);
    let head = send(&app, "HEAD /exact", &[], "").await;
    assert_eq!((head.status(), head.text(), head.header("content-length")), (200, "", Some("5")));
}

#[tokio::test]
async fn a_raw_route_can_upgrade_to_a_websocket() {
    let greet = async |upgrade: WebSocketUpgrade| {
        upgrade.on_upgrade(async |mut socket| socket.send("hi".into()).await.unwrap())
    };
    let service = create_service(Router::new(), "test").route(Get, "/ws", greet);
    let running = service.hostname("127.0.0.1").port(0).handle_signals(false).await.unwrap();
    let mut socket = TcpStream::connect(running.addr()).await.unwrap();
    let head = "GET /ws HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut answer = Vec::new();
    socket.read_to_end(&mut answer).await.unwrap();
    assert!(answer.starts_with(b"HTTP/1.1 101") && answer.ends_with(b"\x81\x02hi"));
    assert!(running.stop().await.is_clean());
}

#[tokio::test]
async fn a_body_of_unknown_length_is_counted_even_if_nothing_reads_it() {
    let app = public(Router::new())
        .route(Get, "/ignores", async || ())
        .with_body_limit(3)
        .build()
        .unwrap();
    let chunks = futures_util::stream::iter(["ab", "cd"].map(Ok::<_, BoxError>));
    let request =
        Request::get("/ignores").body(netscript_service::axum::body::Body::from_stream(chunks));
    assert_eq!(app.fetch(request.unwrap()).await.status(), 413);
}
