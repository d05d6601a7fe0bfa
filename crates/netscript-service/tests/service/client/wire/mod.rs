//! One set of calls that must give the same results on every transport and server.

mod contract;
mod server;

use std::time::Duration;

use netscript_service::ServiceBuilder;
use netscript_service::client::{ClientError, ClientOptions, Transport};
use netscript_service::prelude::*;
use serde_json::{Value, json};

use crate::support::public;
use contract::*;
use server::{Server, describe, epoch_plus, make, quota};

fn service() -> ServiceBuilder {
    public(WireContract::router(Arc::new(Server::default())))
}

#[tokio::test]
async fn every_call_works_in_memory() {
    check(service().build().unwrap()).await;
}

#[cfg(feature = "client")]
#[tokio::test]
async fn every_call_works_over_loopback() {
    let running = super::loopback::serve(service()).await;
    check(netscript_service::client::HttpTransport::new(running.origin()).unwrap()).await;
}

pub(super) async fn check(transport: impl Transport) {
    let wire = WireContract::client(transport);
    // Spawned, to prove that the futures are `Send`.
    let checks = tokio::spawn(async move {
        values(&wire).await;
        errors(&wire).await;
        files(&wire).await;
        streams(&wire).await;
        a_dropped_stream_ends(&wire).await;
    });
    checks.await.unwrap();
}

async fn values(wire: &WireClient<impl Transport>) {
    assert_eq!(wire.ping().await.unwrap(), "pong");
    wire.noop().await.unwrap();
    for value in
        [json!(null), json!(""), json!({"a.b": [1, 0.1, {"meta": u64::MAX}], "": i64::MIN})]
    {
        assert_eq!(wire.body(value.clone()).await.unwrap(), value);
    }
    // The long text does not fit in a URL.
    let texts = ["a+b &c=%41#\"\n😀".to_owned(), "é".repeat(40_000), String::new()];
    for (text, big) in texts.into_iter().zip([5, 1 << 60, i128::MIN]) {
        let rule = Rule::Once { at: epoch_plus(1) };
        let fields = Fields { text, ratio: 0.1 + 0.2, big: big.into(), rule };
        assert_eq!(wire.search(fields.clone()).await.unwrap(), fields);
    }
    for (signed, unsigned) in [(-3, 0), (i64::MIN, u64::MAX), (1 - (1 << 53), 1 << 53)] {
        let stamps = [("0".to_owned(), epoch_plus(2))].into();
        let native = Native { signed, unsigned, holes: vec![None, Some(1)], stamps };
        assert_eq!(wire.native(native.clone()).await.unwrap(), native);
    }
}

async fn errors(wire: &WireClient<impl Transport>) {
    let error = wire.fail(Failure::Quota { limit: 3 }).await.unwrap_err();
    assert_eq!(error.declared(), Some(&quota(3)));
    assert_eq!(error.to_string(), r#"`fail` answered 429 QUOTA_EXCEEDED: "Quota exceeded""#);
    let error = wire.fail(Failure::Locked).await.unwrap_err();
    assert_eq!(error.declared(), Some(&Refusal::LockedOut));

    let look_alike = Failure::Adhoc { code: "LOCKED_OUT".into(), status: 423 };
    let too_large = FileSpec { name: "a".into(), size: 1 << 21 };
    let invalid = undeclared(wire.bundle(too_large).await.map(drop));
    assert_eq!(invalid.data::<Value>().unwrap()["issues"][0]["path"], json!(["size"]));
    for (error, code, status) in [
        (undeclared(wire.fail(look_alike).await), "LOCKED_OUT", 423),
        (undeclared(wire.fail(Failure::Crash).await), "INTERNAL_SERVER_ERROR", 500),
        (undeclared(wire.nested_under("nowhere").noop().await), "NOT_FOUND", 404),
        (invalid, "BAD_REQUEST", 400),
    ] {
        assert_eq!(
            (error.code(), error.status().as_u16(), error.is_defined()),
            (code, status, false)
        );
    }
}

#[track_caller]
fn undeclared<E>(result: Result<(), ClientError<E>>) -> netscript_service::client::RemoteError {
    match result {
        Err(ClientError::Remote(error)) => error,
        other => panic!("not an undeclared error: {other:?}"),
    }
}

async fn files(wire: &WireClient<impl Transport>) {
    let spec = FileSpec { name: "résumé \"1\".bin".into(), size: 300_000 };
    let file = make(spec.clone());
    assert_eq!(wire.download(spec.clone()).await.unwrap(), file);
    let bundle = wire.bundle(spec).await.unwrap();
    assert_eq!((bundle.made_at, bundle.parts), (epoch_plus(0), vec![file.clone()]));

    assert_eq!(wire.store(file.clone()).await.unwrap(), describe(&file));
    let extras = vec![File::new("empty", "text/plain", ""), File::new("b", "image/png", "\r\n--")];
    let expected: Vec<_> = [&file].into_iter().chain(&extras).map(describe).collect();
    let upload = Upload { title: "Three".into(), file, extras };
    assert_eq!(wire.upload(upload).await.unwrap().files, expected);
}

fn count(to: i32, end: &str) -> Count {
    Count { to, delay_ms: 0, end: end.into(), watch: String::new() }
}

async fn streams(wire: &WireClient<impl Transport>) {
    for (end, done, code) in [
        ("quiet", Some(None), None),
        ("total", Some(Some(Total { total: 3 })), None),
        ("quota", None, Some("QUOTA_EXCEEDED")),
        ("crash", None, Some("INTERNAL_SERVER_ERROR")),
    ] {
        let mut ticks = wire.with_last_event_id("1").count(count(3, end)).await.unwrap();
        let first = Event::new(Tick { n: 2, at: epoch_plus(2) }).with_id(2);
        assert_eq!(
            ticks.next().await.unwrap().unwrap(),
            first.with_retry(Duration::from_millis(50))
        );
        assert_eq!(ticks.next().await.unwrap().unwrap().data().n, 3);
        let error = ticks.next().await.map(Result::unwrap_err);
        assert_eq!(error.as_ref().and_then(ClientError::code), code);
        let declared = error.as_ref().and_then(ClientError::declared);
        assert_eq!(declared, (end == "quota").then(|| quota(3)).as_ref());
        assert!(ticks.next().await.is_none());
        assert_eq!(ticks.last_event_id(), Some("3"));
        assert_eq!(ticks.into_done(), done);
    }
    let refused = undeclared(wire.nested_under("nowhere").count(count(1, "quiet")).await.map(drop));
    assert_eq!(refused.status(), 404);
}

async fn a_dropped_stream_ends(wire: &WireClient<impl Transport>) {
    let endless = Count { delay_ms: 200, watch: "dropped".into(), ..count(1000, "quiet") };
    let active = async || wire.active(Watch { watch: "dropped".into() }).await.unwrap();
    let mut ticks = wire.count(endless).await.unwrap();
    ticks.next().await.unwrap().unwrap();
    assert_eq!(active().await, 1);
    drop(ticks);
    for _ in 0..600 {
        if active().await == 0 {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("the server still runs the stream");
}
