//! How long a connection is kept, on default settings.

use std::time::Duration;

use netscript_service::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{self, sleep};

use crate::support::{echo, public, under, users};

const REQUEST: &str = "GET /health/live HTTP/1.1\r\nHost: h\r\n\r\n";

/// Only the wait is on a paused clock, which would otherwise jump while bytes are on their way.
async fn skip(seconds: u64) {
    sleep(Duration::from_millis(100)).await;
    time::pause();
    sleep(Duration::from_secs(seconds)).await;
    time::resume();
}

async fn is_answered(socket: &mut TcpStream, text: &str) -> bool {
    let mut answer = [0; 1024];
    socket.write_all(text.as_bytes()).await.is_ok()
        && socket.read(&mut answer).await.is_ok()
        && answer.starts_with(b"HTTP/1.1 200")
}

#[test]
fn an_idle_connection_outlasts_a_balancers_and_a_started_head_does_not() {
    // The clock of each runtime can be moved only once, since hyper goes by the system's.
    for (sent_before, seconds, is_kept) in
        [(0, 610, true), (0, 660, false), (10, 20, true), (10, 31, false)]
    {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let service = public(Router::new()).hostname("127.0.0.1").port(0);
            let running = service.handle_signals(false).await.unwrap();
            let mut socket = TcpStream::connect(running.addr()).await.unwrap();
            assert!(is_answered(&mut socket, REQUEST).await);
            let (before, after) = REQUEST.split_at(sent_before);
            socket.write_all(before.as_bytes()).await.unwrap();
            skip(seconds).await;
            assert_eq!(is_answered(&mut socket, after).await, is_kept, "{before:?} {seconds}");
        });
    }
}

#[tokio::test]
async fn an_answer_says_whether_a_body_that_was_not_read_ends_the_connection() {
    let service = under(AuthPolicy::guarded(users()), echo::<String>()).hostname("127.0.0.1");
    let running = service.port(0).handle_signals(false).await.unwrap();
    for (rest, is_kept) in [
        ("Content-Length: 2\r\n\r\n{}", true),
        ("Content-Length: 2\r\n\r\n", false),
        ("Content-Length: 140000\r\n\r\n{", false),
        ("Content-Length: 2\r\nExpect: 100-continue\r\n\r\n", false),
        ("Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n", false),
    ] {
        for path in ["/api/echo", "/api/rpc/echo"] {
            let mut socket = TcpStream::connect(running.addr()).await.unwrap();
            let request = format!("POST {path} HTTP/1.1\r\nHost: h\r\n{rest}");
            socket.write_all(request.as_bytes()).await.unwrap();
            let mut answer = [0; 2048];
            let length = socket.read(&mut answer).await.unwrap();
            let answer = String::from_utf8_lossy(&answer[..length]);
            assert!(answer.starts_with("HTTP/1.1 401"), "{answer}");
            assert_eq!(!answer.contains("connection: close"), is_kept, "{request}");
            assert_eq!(is_answered(&mut socket, REQUEST).await, is_kept, "{request}");
        }
    }
}

#[tokio::test]
async fn a_body_that_was_read_keeps_the_connection() {
    let service = public(echo::<String>()).hostname("127.0.0.1").port(0);
    let running = service.handle_signals(false).await.unwrap();
    let mut socket = TcpStream::connect(running.addr()).await.unwrap();
    let head = "POST /api/echo HTTP/1.1\r\nHost: h\r\nContent-Type: application/json\r\n";
    let sized = format!("Content-Length: 140002\r\n\r\n\"\"{}", " ".repeat(140_000));
    for rest in [&sized, "Transfer-Encoding: chunked\r\n\r\n2\r\n\"\"\r\n0\r\n\r\n", &sized] {
        assert!(is_answered(&mut socket, &format!("{head}{rest}")).await);
    }
}
