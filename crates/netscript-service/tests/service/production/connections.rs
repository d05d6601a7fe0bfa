//! How long a connection is kept, on default settings.

use std::time::Duration;

use netscript_service::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{self, sleep};

use crate::support::public;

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
