//! Starting, draining, and work that outlives its client.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::StreamExt;
use netscript_service::http::Request;
use netscript_service::prelude::*;
use netscript_service::{ServiceBuilder, ShutdownReason, StartError};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::support::{echo, public, send};

const SECOND: Duration = Duration::from_secs(1);

fn on_loopback(service: ServiceBuilder) -> ServiceBuilder {
    service.hostname("127.0.0.1").port(0).handle_signals(false)
}

#[tokio::test(start_paused = true)]
async fn writes_outlive_their_clients_and_reads_do_not() {
    let finished = Arc::new(Mutex::new(Vec::new()));
    let slow = |procedure: Procedure| {
        let finished = Arc::clone(&finished);
        Router::new().procedure(procedure, move |cx, ()| {
            let finished = Arc::clone(&finished);
            async move {
                sleep(5 * SECOND).await;
                finished.lock().unwrap().push(cx.procedure().name().to_owned());
                Ok(())
            }
        })
    };
    let app =
        public(slow(Procedure::new("write")).merge(slow(Procedure::new("read").get("/read"))))
            .build()
            .unwrap();
    let batch = r#"[{"url":"http://h/api/rpc/write"},{"url":"http://h/api/rpc/read"}]"#;
    for (line, headers, body) in [
        ("POST /api/write", &[][..], ""),
        ("GET /api/read", &[], ""),
        ("POST /api/rpc/read", &[], ""),
        ("POST /api/rpc", &[("x-orpc-batch", "streaming")], batch),
    ] {
        assert!(timeout(SECOND, send(&app, line, headers, body)).await.is_err());
    }
    assert!(finished.lock().unwrap().is_empty());
    assert!(app.shutdown().await.is_clean());
    assert_eq!(*finished.lock().unwrap(), ["write", "write"]);
}

#[tokio::test]
async fn shutdown_ends_a_stream_with_an_error_that_clients_can_retry() {
    let endless = Procedure::<(), Events<u8>>::new("endless");
    let router = Router::new()
        .procedure(endless, async |_, ()| Ok(Events::new(futures_util::stream::pending::<u8>())));
    let app = public(router).build().unwrap();
    let response = app.fetch(Request::post("/api/endless").body("").unwrap()).await;
    let mut blocks = response.into_body().into_data_stream().map(Result::unwrap);
    assert!(blocks.next().await.unwrap().starts_with(b":"));
    app.shutdown().await;
    let rest = blocks.collect::<Vec<_>>().await.concat();
    assert!(
        String::from_utf8(rest)
            .unwrap()
            .starts_with("event: error\ndata: {\"defined\":false,\"code\":\"SERVICE_UNAVAILABLE\"")
    );
}

#[tokio::test(start_paused = true)]
async fn hooks_share_the_budget_and_every_caller_gets_one_report() {
    let app = create_service(Router::new(), "test")
        .drain_timeout(SECOND)
        .on_shutdown(async |_| Ok(()))
        .on_shutdown(|_| std::future::pending())
        .on_shutdown(async |_| panic!("broken"))
        .build()
        .unwrap();
    let (report, again) = tokio::join!(app.shutdown(), app.shutdown());
    let late = || Err("shutdown hook timed out".to_owned());
    assert_eq!(report.hooks(), [Err("panic: broken".to_owned()), late(), late()]);
    assert!(report.timed_out() && report == again);
}

#[tokio::test]
async fn a_port_in_use_is_an_error_after_which_the_shutdown_hooks_have_run() {
    let first = on_loopback(create_service(Router::new(), "first")).await.unwrap();
    let (sender, mut reason) = tokio::sync::oneshot::channel();
    let second = on_loopback(create_service(Router::new(), "second")).port(first.addr().port());
    let error = second
        .on_shutdown(async |why| sender.send(why).map_err(|_| "unheard".into()))
        .await
        .unwrap_err();
    assert!(matches!(error, StartError::Listen { .. }), "{error}");
    assert_eq!(reason.try_recv(), Ok(ShutdownReason::StartupFailure));
    first.stop().await;
    assert!(TcpStream::connect(first.addr()).await.is_err());
}

#[tokio::test]
async fn a_trigger_that_has_fired_already_stops_the_service() {
    let running =
        on_loopback(create_service(Router::new(), "test")).shutdown_on(async {}).await.unwrap();
    assert_eq!(running.wait().await.unwrap().reason(), ShutdownReason::Manual);
}

#[tokio::test]
async fn a_client_that_is_still_uploading_gets_its_413() {
    let running = on_loopback(public(echo::<String>())).with_body_limit(10).await.unwrap();
    let mut socket = TcpStream::connect(running.addr()).await.unwrap();
    let head = b"POST /api/echo HTTP/1.1\r\nHost: h\r\nContent-Length: 20000000\r\n\r\n";
    socket.write_all(&[&head[..], &vec![b'x'; 20_000_000]].concat()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");
}

#[tokio::test]
async fn expect_continue_is_answered_only_if_the_body_is_wanted() {
    let running = on_loopback(public(echo::<u8>())).with_body_limit(10).await.unwrap();
    for (length, status) in [(1, "100"), (11, "413")] {
        let mut socket = TcpStream::connect(running.addr()).await.unwrap();
        let head = format!(
            "POST /api/echo HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        let mut start = [0; 12];
        socket.read_exact(&mut start).await.unwrap();
        assert_eq!(start, format!("HTTP/1.1 {status}").as_bytes());
    }
}
