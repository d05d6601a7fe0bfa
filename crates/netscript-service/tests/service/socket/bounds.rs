//! What a peer can make a socket hold, and for how long.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit};
use netscript_service::{RunningService, WebSocketOptions};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;
use tokio_tungstenite::tungstenite::Message;

use super::{Socket, eventually, listen, public, silence};
use crate::support::{echo, post};

const MIB: usize = 1 << 20;

fn text(size: usize) -> Value {
    json!({ "u": "/length", "b": { "json": "x".repeat(size) } })
}

fn lengths() -> Router {
    let text = Procedure::<usize, String>::new("text");
    Router::new()
        .procedure(Procedure::<String, usize>::new("length"), async |_, text| Ok(text.len()))
        .procedure(text, async |_, size| Ok("x".repeat(size)))
}

async fn has_room(service: &RunningService) -> bool {
    post(service.app(), "/api/length", json!("x".repeat(MIB))).await.status() == 200
}

#[tokio::test]
async fn a_full_socket_refuses_calls_and_still_hears_aborts() {
    let held = Arc::default();
    let service =
        listen(public(silence(&held).merge(lengths()), WebSocketOptions::new().max_calls(2))).await;
    let (mut socket, before) = (Socket::open(&service).await, Arc::strong_count(&held));
    for id in ["1", "2"] {
        assert_eq!(socket.call(id, json!({ "u": "/silence" })).await["s"], 200);
    }
    let refused = socket.call("3", text(1)).await;
    assert_eq!((&refused["s"], &refused["h"]["retry-after"]), (&429.into(), &"1".into()));
    assert_eq!(Socket::open(&service).await.call("1", text(1)).await["s"], 200);
    socket.send(json!({ "i": "1", "t": 4 })).await;
    assert_eq!(socket.call("1", text(1)).await["b"]["json"], 1);
    assert_eq!(Arc::strong_count(&held), before + 1);
}

#[tokio::test]
async fn an_abort_cancels_a_read() {
    let held = Arc::new(());
    let of_handler = Arc::clone(&held);
    let router =
        lengths().procedure(Procedure::<(), ()>::new("hang").get("/hang"), move |_, ()| {
            let held = Arc::clone(&of_handler);
            async move {
                let _held = held;
                std::future::pending().await
            }
        });
    let mut socket = Socket::open(&listen(public(router, WebSocketOptions::new())).await).await;
    let before = Arc::strong_count(&held);
    for (message, running) in
        [(json!({ "i": "1", "p": { "u": "/hang" } }), 1), (json!({ "i": "1", "t": 4 }), 0)]
    {
        socket.send(message).await;
        socket.call("2", text(1)).await;
        assert_eq!(Arc::strong_count(&held), before + running);
    }
}

#[tokio::test]
async fn an_aborted_write_keeps_its_place_until_it_ends() {
    let gate = Arc::new(Semaphore::new(0));
    let of_handler = Arc::clone(&gate);
    let router = lengths().procedure(Procedure::<(), ()>::new("write"), move |_, ()| {
        let gate = Arc::clone(&of_handler);
        async move {
            let _closed = gate.acquire().await;
            Ok(())
        }
    });
    let service = listen(public(router, WebSocketOptions::new().max_calls(2))).await;
    let mut socket = Socket::open(&service).await;
    for id in ["1", "2"] {
        socket.send(json!({ "i": id, "p": { "u": "/write" } })).await;
        socket.send(json!({ "i": id, "t": 4 })).await;
    }
    assert_eq!(socket.call("3", text(1)).await["s"], 429);
    gate.close();
    eventually(async || socket.call("3", text(1)).await["s"] == 200).await;
}

#[tokio::test]
async fn upgrades_and_calls_each_spend_a_quota_by_path() {
    let quota =
        RateLimit::new(3, Duration::from_secs(1 << 32), MemoryStore::new()).routes(["/api/*"]);
    let service =
        listen(public(echo::<()>(), WebSocketOptions::new()).with_rate_limit(quota)).await;
    let mut socket = Socket::open(&service).await;
    for status in [200, 200, 429] {
        assert_eq!(socket.call("1", json!({ "u": "/echo" })).await["s"], status);
    }
    assert_eq!(Socket::with(&service, "/api/rpc", &[]).await.err(), Some(429));
}

#[tokio::test]
async fn a_message_that_is_too_large_costs_only_its_call() {
    let service = listen(public(lengths(), WebSocketOptions::new()).with_body_limit(1000)).await;
    let mut socket = Socket::open(&service).await;
    for (size, status) in [(900, 200), (1000, 413), (MIB, 413), (900, 200)] {
        assert_eq!(socket.call("1", text(size)).await["s"], status);
    }
    socket.send("x".repeat(MIB)).await;
    assert_eq!(socket.close_code().await, 1009);
}

#[tokio::test]
async fn open_calls_count_in_the_memory_budget() {
    let router = silence(&Arc::default()).merge(lengths());
    let service = listen(public(router, WebSocketOptions::new()).memory_budget(4 * MIB)).await;
    let (mut socket, mut open) = (Socket::open(&service).await, 0);
    while socket.call(&open.to_string(), json!({ "u": "/silence" })).await["s"] == 200 {
        open += 1;
    }
    assert!((100..140).contains(&open), "{open} streams");
    assert!(!has_room(&service).await);
    let mut other = Socket::open(&service).await;
    assert_eq!(other.call("1", text(MIB)).await["s"], 503);
    assert_eq!(other.call("2", text(100)).await["s"], 200);
    drop(socket);
    eventually(async || has_room(&service).await).await;
}

#[tokio::test]
async fn unfinished_messages_and_unread_answers_count_and_give_way() {
    let service = listen(public(lengths(), WebSocketOptions::new()).memory_budget(16 * MIB)).await;
    let mut unfinished = Socket::open(&service).await;
    let header = [&b"\x81\xFF"[..], &(13 * MIB as u64).to_be_bytes(), b"mask"].concat();
    unfinished.0.get_mut().write_all(&[header, vec![0; 8 * MIB]].concat()).await.unwrap();
    eventually(async || !has_room(&service).await).await;
    eventually(async || has_room(&service).await).await;
    assert_eq!(unfinished.close_code().await, 1008);

    let mut deaf = Socket::open(&service).await;
    deaf.send(json!({ "i": "1", "p": { "u": "/text", "b": { "json": 13 * MIB } } })).await;
    eventually(async || !has_room(&service).await).await;
    eventually(async || has_room(&service).await).await;
    assert_eq!(deaf.next().await, None);
}

#[tokio::test]
async fn a_stream_waits_for_a_peer_that_does_not_read_until_that_is_dropped() {
    let sent = Arc::new(AtomicUsize::new(0));
    let of_handler = Arc::clone(&sent);
    let router =
        Router::new().procedure(Procedure::<(), Events<String>>::new("flood"), move |_, ()| {
            let sent = Arc::clone(&of_handler);
            let events = stream::repeat("x".repeat(10_000)).inspect(move |text| {
                sent.fetch_add(text.len(), Relaxed);
            });
            std::future::ready(Ok(Events::new(events)))
        });
    let service = public(router, WebSocketOptions::new()).body_idle_timeout(Duration::from_secs(1));
    let mut socket = Socket::open(&listen(service).await).await;
    let before = Arc::strong_count(&sent);
    socket.call("1", json!({ "u": "/flood" })).await;
    eventually(async || Arc::strong_count(&sent) == before).await;
    // Nearly all of that is in the system's buffers.
    assert!(sent.load(Relaxed) < 8 * MIB, "{sent:?}");
}

#[tokio::test]
async fn a_peer_that_answers_no_ping_is_dropped_and_one_that_does_stays() {
    let held = Arc::default();
    let options = WebSocketOptions::new().ping_interval(Duration::from_millis(300));
    let service = listen(public(silence(&held), options)).await;
    let (mut socket, before) = (Socket::open(&service).await, Arc::strong_count(&held));
    socket.call("1", json!({ "u": "/silence" })).await;
    for _ in 0..4 {
        // Each read sends the pong for the ping before.
        assert!(matches!(socket.0.next().await, Some(Ok(Message::Ping(_)))));
    }
    assert_eq!(Arc::strong_count(&held), before + 1);
    eventually(async || Arc::strong_count(&held) == before).await;
}

#[tokio::test]
async fn a_download_is_one_message_if_the_memory_budget_holds_it() {
    use tokio::io::AsyncReadExt;

    let zeros = async |_, size: u64| {
        Ok(File::from_reader("a", "text/plain", tokio::io::repeat(0).take(size)))
    };
    let router = Router::new().procedure(Procedure::<u64, File>::new("zeros"), zeros);
    let running = listen(public(router, WebSocketOptions::new()).memory_budget(4 << 20)).await;
    let mut socket = Socket::open(&running).await;
    let request = |size: u64| json!({ "u": "/zeros", "b": { "json": size } });
    assert_eq!(socket.call("1", request(1 << 40)).await["s"], 503);

    socket.send(json!({ "i": "2", "p": request(1 << 20) })).await;
    let message = socket.next().await.unwrap().into_data();
    assert_eq!(message.iter().filter(|byte| **byte == 0).count(), 1 << 20);
}
