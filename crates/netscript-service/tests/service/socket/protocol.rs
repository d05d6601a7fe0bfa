//! The handshake, and messages that are wrong.

use std::time::Duration;

use futures_util::SinkExt;
use netscript_service::prelude::*;
use netscript_service::{WebSocketOptions, axum};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::{Socket, listen, public, silence};
use crate::support::{self, build_error, echo, send};

pub(super) fn echoing() -> netscript_service::ServiceBuilder {
    public(echo::<Value>().merge(silence(&Arc::default())), WebSocketOptions::new())
}

#[tokio::test]
async fn only_an_rpc_mount_with_the_option_is_upgraded() {
    let service = listen(echoing()).await;
    for mount in ["/api/rpc", "/api/rpc/", "/api/rpc?client=a", "/old"] {
        let mut socket = Socket::with(&service, mount, &[]).await.unwrap();
        assert_eq!(
            socket.call("1", json!({ "u": "/echo", "b": { "json": 7 } })).await["b"]["json"],
            7
        );
    }
    assert_eq!(Socket::with(&service, "/api", &[]).await.err(), Some(404));
    assert_eq!(Socket::with(&service, "/api/rpc/echo", &[]).await.err(), Some(405));
    let without = listen(support::public(echo::<Value>())).await;
    assert_eq!(Socket::with(&without, "/api/rpc", &[]).await.err(), Some(404));
}

#[tokio::test]
async fn a_service_that_a_host_has_nested_is_upgraded() {
    let host = axum::Router::new().nest_service("/shop", echoing().build().unwrap());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, host).into_future());
    let stream = tokio::net::TcpStream::connect(address).await.unwrap();
    let upgrade = tokio_tungstenite::client_async(format!("ws://{address}/shop/api/rpc"), stream);
    let mut socket = Socket(upgrade.await.unwrap().0);
    assert_eq!(socket.call("1", json!({ "u": "/echo", "b": { "json": 7 } })).await["b"]["json"], 7);
}

#[tokio::test]
async fn a_wrong_handshake_is_told_what_is_wrong() {
    let app = echoing().build().unwrap();
    for (connection, version, key, status, problem) in [
        ("Upgrade", "8", "dGhlIHNhbXBsZSBub25jZQ==", 426, "Version must be 13"),
        ("Upgrade", "13", "c2hvcnQ=", 400, "Key must be 16 bytes"),
        ("close", "13", "dGhlIHNhbXBsZSBub25jZQ==", 400, "must have `Upgrade`"),
        ("keep-alive, upgrade", "13", "dGhlIHNhbXBsZSBub25jZQ==", 400, "cannot be upgraded"),
    ] {
        let headers = [
            ("connection", connection),
            ("upgrade", "WebSocket"),
            ("sec-websocket-version", version),
            ("sec-websocket-key", key),
        ];
        let answer = send(&app, "GET /api/rpc", &headers, "").await;
        assert!(answer.status() == status && answer.text().contains(problem), "{}", answer.text());
    }
}

#[test]
fn options_of_zero_fail_the_build() {
    let usual = WebSocketOptions::new;
    for options in [
        usual().max_calls(0),
        usual().ping_interval(Duration::ZERO),
        usual().max_age(Duration::ZERO),
    ] {
        assert!(build_error(public(Router::new(), options)).contains("must be positive"));
    }
}

#[tokio::test]
async fn a_malformed_call_costs_only_itself() {
    let mut socket = Socket::open(&listen(echoing()).await).await;
    let many: serde_json::Map<_, _> = (0..101).map(|n| (format!("x-{n}"), "1".into())).collect();
    for (payload, status) in [
        (json!(null), 400),
        (json!({}), 400),
        (json!({ "u": 5 }), 400),
        (json!({ "u": "http://elsewhere/api/rpc/echo" }), 400),
        (json!({ "u": "/echo", "m": "NO METHOD" }), 400),
        (json!({ "u": "/echo", "h": { "a b": "c" } }), 400),
        (json!({ "u": "/echo", "h": { "a": "b\r\nc: d" } }), 400),
        (json!({ "u": "/echo", "h": many }), 400),
        (json!({ "u": "/echo", "h": { "a": "x".repeat(200_000) } }), 400),
        (json!({ "u": "/echo", "h": { "x-netscript-rpc-protocol": "orpc-v2" } }), 426),
        // REST, another mount and the health routes are out of reach.
        (json!({ "u": "/../echo" }), 404),
        (json!({ "u": "/../../old/echo" }), 404),
        (json!({ "u": "/%2e%2e/%2e%2e/health", "m": "GET" }), 404),
    ] {
        let answer = socket.call("1", payload).await;
        assert!(answer["s"] == status && answer["b"]["json"]["code"].is_string(), "{answer}");
    }
}

#[tokio::test]
async fn strays_are_ignored_and_an_id_comes_back_as_it_was_written() {
    let mut socket = Socket::open(&listen(echoing()).await).await;
    socket.call("busy", json!({ "u": "/silence" })).await;
    socket.send(json!({ "i": "busy", "p": { "u": "/echo" } })).await;
    socket.send(json!({ "i": "unknown", "t": 4 })).await;
    socket
        .send(json!({ "i": "unknown", "t": 3, "p": { "e": "message", "m": { "id": "1" } } }))
        .await;
    socket.0.send(Message::Ping("there?".into())).await.unwrap();
    assert_eq!(socket.next().await, Some(Message::Pong("there?".into())));
    for id in [json!(7), json!("\"é\n")] {
        let message = json!({ "p": { "u": "/echo", "b": { "json": 1 } }, "i": id });
        socket.0.send(Message::binary(message.to_string())).await.unwrap();
        assert_eq!(socket.json().await["i"], id);
    }
}

#[tokio::test]
async fn what_cannot_be_answered_closes_the_socket() {
    let service = listen(echoing()).await;
    let long_id = json!({ "i": "x".repeat(200), "p": { "u": "/echo" } }).to_string();
    for message in ["", "nonsense", r#"["1",4,null,null]"#, r#"{"p":{"u":"/echo"}}"#, &long_id] {
        let mut socket = Socket::open(&service).await;
        socket.send(message).await;
        assert_eq!(socket.close_code().await, 1007, "{message}");
    }
}
