//! What is sent again, and what never is.

use std::time::{Duration, Instant};

use netscript_service::client::{Client, ClientOptions, TransportErrorKind};
use netscript_service::prelude::*;

use super::failure;
use super::loopback::{Script, Step, hang_up, ok, reply};

fn read() -> Procedure<(), u8> {
    Procedure::new("read").get("/read")
}

fn command() -> Procedure<(), u8> {
    Procedure::new("command").idempotent()
}

fn defined(head: &str, code: &str, data: &str) -> Step {
    let status = &head[..3];
    let error =
        format!(r#""defined":true,"code":"{code}","status":{status},"message":"No","data":{data}"#);
    reply(head, &format!(r#"{{"json":{{{error}}}}}"#))
}

fn passing_failures() -> Vec<Step> {
    let cut_body = Step::Close("HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\n{".into());
    let statuses = ["408 X", "429 X", "502 X", "503 X", "504 X"].map(|head| reply(head, ""));
    [hang_up(), cut_body].into_iter().chain(statuses).collect()
}

#[tokio::test]
async fn a_read_outlasts_a_passing_failure() {
    for step in passing_failures() {
        let server = Script::start([step, ok()]).await;
        assert_eq!(server.client().call(read(), ()).await.unwrap(), 1);
        assert_eq!(server.requests(), ["GET /api/rpc/read?data=%7B%7D HTTP/1.1"; 2]);
    }
}

#[tokio::test]
async fn a_write_is_sent_once_even_under_a_key() {
    for step in passing_failures() {
        let server = Script::start([step, ok()]).await;
        let client = server.client().with_idempotency_key("0123456789abcdef");
        client.call(Procedure::<(), u8>::new("write").put("/write"), ()).await.unwrap_err();
        assert_eq!(server.requests(), ["POST /api/rpc/write HTTP/1.1"]);
    }
}

#[tokio::test]
async fn a_final_answer_is_not_retried() {
    let statuses = ["400 X", "401 X", "409 X", "500 X", "200 OK"].map(|head| reply(head, "?"));
    for step in statuses.into_iter().chain([defined("429 X", "QUOTA_EXCEEDED", "null")]) {
        let server = Script::start([step, ok()]).await;
        server.client().call(read(), ()).await.unwrap_err();
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn each_command_keeps_one_key_of_its_own() {
    let in_progress = defined("409 X", "COMMAND_IN_PROGRESS", r#"{"retryAfterMs":700}"#);
    let server = Script::start([hang_up(), in_progress, ok()]).await;
    let (client, started) = (server.client(), Instant::now());
    client.call(command(), ()).await.unwrap();
    assert!(started.elapsed() >= Duration::from_millis(1000));
    client.call(command(), ()).await.unwrap();
    client.with_idempotency_key("a key of the caller").call(command(), ()).await.unwrap();
    client.call(read(), ()).await.unwrap();

    let keys = server.headers("idempotency-key");
    assert!(keys[0].len() >= 16 && keys[3].len() >= 16);
    assert_eq!(keys[1..3], [&*keys[0]; 2]);
    assert_ne!(keys[3], keys[0]);
    assert_eq!(keys[4..], ["a key of the caller", ""]);
}

#[tokio::test]
async fn a_key_in_the_input_is_enough_for_a_retry() {
    let server = Script::start([hang_up(), ok()]).await;
    let command = Procedure::<serde_json::Value, u8>::new("command").idempotent_by("key");
    server.client().call(command, serde_json::json!({ "key": "0123456789abcdef" })).await.unwrap();
    assert_eq!(server.headers("idempotency-key"), ["", ""]);
}

#[tokio::test]
async fn retries_are_counted() {
    let server = Script::start([hang_up()]).await;
    assert_eq!(failure(server.client().call(read(), ()).await).0, TransportErrorKind::Connection);
    assert_eq!(server.requests().len(), 3);
    Client::new(server.transport().retries(0)).call(read(), ()).await.unwrap_err();
    assert_eq!(server.requests().len(), 4);
}

#[tokio::test]
async fn retry_after_is_waited_out() {
    let server = Script::start([defined("429 X\r\nretry-after: 1", "QUOTA", "null"), ok()]).await;
    let (client, started) = (server.client(), Instant::now());
    client.call(read(), ()).await.unwrap();
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_wait_past_the_timeout_is_left_to_the_caller() {
    for wait in ["3600", "99999999999999999999999", "Fri, 31 Dec 9999 23:59:59 GMT"] {
        let limited =
            reply(&format!("429 X\r\nretry-after: {wait}"), r#"{"error":"RATE_LIMITED"}"#);
        let server = Script::start([limited, ok()]).await;
        let error = server.client().call(read(), ()).await.unwrap_err();
        assert_eq!(error.code(), Some("RATE_LIMITED"));
        assert!(error.remote().unwrap().retry_after().unwrap() >= Duration::from_secs(3600));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_past_or_senseless_retry_after_leaves_the_backoff() {
    for wait in ["Sun, 06 Nov 1994 08:49:37 GMT", "-5", "soon"] {
        let server =
            Script::start([reply(&format!("503 X\r\nretry-after: {wait}"), ""), ok()]).await;
        assert_eq!(server.client().call(read(), ()).await.unwrap(), 1);
    }
}
