//! Timeouts, limits and redirects.

use std::time::Duration;

use netscript_service::client::TransportErrorKind::{Connection, Timeout, TooLarge};
use netscript_service::client::{Client, HttpTransport};
use netscript_service::prelude::*;

use super::failure;
use super::loopback::{Script, Step, hang_up, ok, reply};

const STREAM: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n";
const EVENT: &str = "data: {\"json\":1}\n\n";
const SHORT: Duration = Duration::from_millis(300);

fn number() -> Procedure<(), u8> {
    Procedure::new("number")
}

fn numbers() -> Procedure<(), Events<u8>> {
    Procedure::new("numbers").get("/numbers")
}

#[tokio::test]
async fn the_timeout_covers_the_head_and_the_body() {
    for sent in ["", "HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\n{"] {
        let server = Script::start([Step::Stall(sent.into())]).await;
        let client = Client::new(server.transport().timeout(SHORT));
        assert_eq!(failure(client.call(number(), ()).await).0, Timeout);
    }
}

#[tokio::test]
async fn endless_timeouts_are_allowed() {
    let server = Script::start([ok()]).await;
    let transport = server.transport().timeout(Duration::MAX).retries(u32::MAX);
    let client = Client::new(transport.response_limit(usize::MAX));
    assert_eq!(client.call(number().get("/"), ()).await.unwrap(), 1);
}

#[tokio::test]
async fn an_open_stream_has_only_the_idle_timeout() {
    let server = Script::start([Step::Stall(format!("{STREAM}\r\n{EVENT}"))]).await;
    let transport = server.transport().timeout(Duration::from_secs(3));
    let client = Client::new(transport.stream_idle_timeout(Duration::from_secs(4)));
    let mut events = client.call(numbers(), ()).await.unwrap();
    events.next().await.unwrap().unwrap();
    let (kind, text) = failure(events.next().await.unwrap());
    assert!(kind == Timeout && text.ends_with("sent nothing for 4s"), "{text}");
}

#[tokio::test]
async fn a_stream_that_breaks_between_events_is_no_success() {
    let chunk = format!("{:x}\r\n{EVENT}\r\n", EVENT.len());
    let broken = Step::Close(format!("{STREAM}transfer-encoding: chunked\r\n\r\n{chunk}"));
    let server = Script::start([hang_up(), broken]).await;
    let mut events = server.client().call(numbers(), ()).await.unwrap();
    events.next().await.unwrap().unwrap();
    assert_eq!(failure(events.next().await.unwrap()).0, Connection);
    assert_eq!((events.into_done(), server.requests().len()), (None, 2));
}

#[tokio::test]
async fn reading_stops_at_the_limit() {
    let endless = |head: &str| Step::Stall(format!("{head}\r\ndata: {}", "1".repeat(100)));
    let heads = ["HTTP/1.1 200 OK\r\n", "HTTP/1.1 500 X\r\n", STREAM];
    let server = Script::start([&heads.map(endless)[..], &[ok()]].concat()).await;
    let client = Client::new(server.transport().response_limit(10));
    assert_eq!(failure(client.call(number(), ()).await).0, TooLarge);
    assert_eq!(failure(client.call(numbers(), ()).await).0, TooLarge);
    let mut events = client.call(numbers(), ()).await.unwrap();
    assert_eq!(failure(events.next().await.unwrap()).0, TooLarge);
    assert_eq!(client.call(number(), ()).await.unwrap(), 1, "exactly the limit");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Script::start([ok()]).await;
    let server =
        Script::start([reply(&format!("307 X\r\nlocation: {}", elsewhere.origin()), "")]).await;
    let error = server.client().call(number(), ()).await.unwrap_err();
    assert_eq!(error.code(), Some("TEMPORARY_REDIRECT"));
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_base_path_and_a_localhost_name_are_kept() {
    let server = Script::start([ok()]).await;
    let transport = HttpTransport::new(format!("http://shop.localhost:{}/eu/", server.port));
    Client::new(transport.unwrap().bearer("t0ken")).call(number(), ()).await.unwrap();
    assert_eq!(server.requests(), ["POST /eu/api/rpc/number HTTP/1.1"]);
}

#[tokio::test]
async fn an_error_does_not_quote_the_input() {
    let server = Script::start([hang_up()]).await;
    let search = Procedure::<String, u8>::new("search").get("/search");
    let (_, text) =
        failure(Client::new(server.transport().retries(0)).call(search, "hunter2".into()).await);
    assert!(text.contains(&server.origin()) && !text.contains("hunter2"), "{text}");
}
