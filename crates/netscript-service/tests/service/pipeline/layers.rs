//! Tower layers and raw routes.

use std::time::Duration;

use netscript_service::RouteMethod::Get;
use netscript_service::axum::extract::{Path, Request, WebSocketUpgrade};
use netscript_service::axum::middleware::{Next, from_fn};
use netscript_service::axum::response::Response;
use netscript_service::prelude::*;
use netscript_service::{BodyLimitLayer, axum};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tower::ServiceExt;
use tower::timeout::TimeoutLayer;
use tower::util::MapRequestLayer;

use crate::support::{ADA, Log, echo, get, post, public, send, under, users};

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
async fn a_request_keeps_its_id_peer_and_count_through_a_layer_that_rebuilds_or_moves_it() {
    async fn rebuild(request: Request, next: Next) -> Response {
        let (head, body) = request.into_parts();
        let mut fresh = Request::new(body);
        (*fresh.method_mut(), *fresh.uri_mut(), *fresh.headers_mut()) =
            (head.method, head.uri, head.headers);
        let (head, body) = next.run(fresh).await.into_parts();
        Response::builder().status(head.status).body(body).unwrap()
    }
    async fn hand_over(request: Request, next: Next) -> Response {
        tokio::spawn(next.run(request)).await.unwrap()
    }
    let log = Log::capture();
    let seen = Procedure::<(), String>::new("seen").get("/seen");
    let router = Router::new()
        .procedure(seen, async |cx, ()| Ok(format!("{} {:?}", cx.request_id(), cx.peer())));
    let service = under(AuthPolicy::guarded(users()), router)
        .with_rate_limit(super::quotas::quota(1).routes(["/*"]));
    let app = service
        .layer(from_fn(rebuild))
        .layer(from_fn(hand_over))
        .layer(from_fn(rebuild))
        .build()
        .unwrap();
    let answer =
        send(&app.with_peer("10.0.0.1:7".parse().unwrap()), "GET /api/seen", &ADA, "").await;
    assert_eq!(
        answer.json(),
        format!("{} Some(10.0.0.1:7)", answer.header("x-request-id").unwrap())
    );
    assert!(log.lines_with("HTTP request completed")[0].contains("subjectHash"));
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
    let request = || {
        let chunks = futures_util::stream::iter(["ab", "cd"].map(Ok::<_, BoxError>));
        Request::get("/ignores").body(axum::body::Body::from_stream(chunks)).unwrap()
    };
    assert_eq!(app.fetch(request()).await.status(), 413);
    let host = axum::Router::new().fallback(async || ()).layer(BodyLimitLayer::new(3).unwrap());
    assert_eq!(host.oneshot(request()).await.unwrap().status(), 413);
}

#[tokio::test]
async fn a_layer_reads_the_procedure_that_its_request_leads_to() {
    type Request = netscript_service::http::Request<netscript_service::axum::body::Body>;
    let seen = Arc::new(std::sync::Mutex::new(Vec::new()));
    let noted = Arc::clone(&seen);
    let note = tower::util::MapRequestLayer::new(move |mut request: Request| {
        let procedure = request.extensions().get::<netscript_service::MatchedProcedure>();
        noted.lock().unwrap().push(procedure.map_or("-".into(), |it| it.name().to_owned()));
        if let Some(path) = request.headers().get("x-rewrite") {
            *request.uri_mut() = path.to_str().unwrap().parse().unwrap();
        }
        request
    });
    let router = crate::support::whoami([("one", None), ("two", None)]);
    let app = public(router).layer(note.clone()).layer(note).build().unwrap();
    for (line, headers, expected) in [
        ("GET /api/one", &[][..], ["one", "one"]),
        ("POST /api/rpc/two", &[], ["two", "two"]),
        ("GET /api/one", &[("x-rewrite", "/api/two")], ["one", "two"]),
        ("GET /api/one", &[("x-rewrite", "/nowhere")], ["one", "-"]),
    ] {
        send(&app, line, headers, "").await;
        assert_eq!(std::mem::take(&mut *seen.lock().unwrap()), expected);
    }
}
