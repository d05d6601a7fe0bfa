use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use netscript_commands::Timestamp;
use netscript_commands::relay::WebhookSink;
use tokio::net::TcpListener;

use super::pause;
use super::relay_kit::relay_on;
use crate::support::{TRACEPARENT, is_rerun_with, soon};

type Db = super::Db<sqlx::Sqlite>;
type Requests = Arc<Mutex<Vec<(HeaderMap, String)>>>;

/// The key is the bytes of `signing key`.
pub(super) const SECRET: &str = "whsec_c2lnbmluZyBrZXk=";

async fn receiver() -> (WebhookSink, Requests) {
    let (url, requests) = serve().await;
    (WebhookSink::new(&url, SECRET).unwrap(), requests)
}

/// Answers a message with the status that its topic names, and never if that is `silence`. What
/// follows a space is the `Retry-After`.
pub(super) async fn serve() -> (String, Requests) {
    let requests = Requests::default();
    let log = requests.clone();
    let answer = async move |headers: HeaderMap, body: String| {
        let topic = body.rsplit('"').nth(1).unwrap_or_default().to_owned();
        log.lock().unwrap().push((headers, body));
        if topic == "silence" {
            std::future::pending::<()>().await;
        }
        let (status, wait) = topic.split_once(' ').unwrap_or((&topic, ""));
        let headers = [("location", "/moved".to_owned()), ("retry-after", wait.to_owned())];
        (status.parse().unwrap_or(StatusCode::NO_CONTENT), headers)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/events", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (url, requests)
}

#[tokio::test]
async fn plain_http_needs_no_ca_certificates_and_names_its_sender() {
    if !is_rerun_with(&[("SSL_CERT_FILE", "/dev/null"), ("SSL_CERT_DIR", "/nonexistent")]) {
        return;
    }
    if cfg!(target_os = "linux") {
        let error = WebhookSink::new("https://127.0.0.1", SECRET).unwrap_err();
        assert!(error.to_string().contains("CA certificates"), "{error}");
    }
    let (db, (sink, requests)) = (Db::new().await, receiver().await);
    db.enqueue(1).await;
    assert_eq!(relay_on(&db.store, sink).build().unwrap().drain_once().await.unwrap(), 1);
    let agent = concat!("netscript-service/", env!("CARGO_PKG_VERSION"));
    assert_eq!(requests.lock().unwrap()[0].0["user-agent"], agent);
}

#[tokio::test]
async fn a_message_is_posted_signed_and_with_its_trace() {
    let (db, (sink, requests)) = (Db::new().await, receiver().await);
    db.enqueue(1).await;
    db.set(1, &format!("traceparent = '{TRACEPARENT}', tracestate = 'a=b'")).await;
    let start = Timestamp::now().unix_millis() / 1000;
    assert_eq!(relay_on(&db.store, sink).build().unwrap().drain_once().await.unwrap(), 1);

    let (headers, body) = requests.lock().unwrap().remove(0);
    let header = |name: &str| headers[name].to_str().unwrap();
    assert_eq!(body, r#"{"data":[1],"type":"bank.credited"}"#);
    let plain = ["content-type", "webhook-id", "traceparent", "tracestate"].map(header);
    assert_eq!(plain, ["application/json", "key-1", TRACEPARENT, "a=b"]);
    let timestamp: i64 = header("webhook-timestamp").parse().unwrap();
    assert!((start..=Timestamp::now().unix_millis() / 1000).contains(&timestamp));

    let signature =
        BASE64_STANDARD.decode(header("webhook-signature").strip_prefix("v1,").unwrap()).unwrap();
    let verifier = Hmac::<sha2::Sha256>::new_from_slice(b"signing key").unwrap();
    verifier.chain_update(format!("key-1.{timestamp}.{body}")).verify_slice(&signature).unwrap();
}

#[tokio::test]
async fn a_key_or_a_future_trace_beyond_ascii_does_not_hold_a_message_back() {
    let (db, (sink, requests)) = (Db::new().await, receiver().await);
    let traceparent = format!("20{}-é", &TRACEPARENT[2..]);
    db.enqueue(1).await;
    db.set(1, &format!("traceparent = '{traceparent}', dedupe_key = 'clé'")).await;
    assert_eq!(relay_on(&db.store, sink).build().unwrap().drain_once().await.unwrap(), 1);

    let (headers, _) = requests.lock().unwrap().remove(0);
    assert_eq!(headers["traceparent"].as_bytes(), traceparent.as_bytes());
    assert_eq!(headers["webhook-id"].as_bytes(), "clé".as_bytes());
}

#[tokio::test]
async fn anything_but_a_2xx_fails_and_no_redirect_is_followed() {
    let (db, (sink, requests)) = (Db::new().await, receiver().await);
    let cases = [
        ("topic = '200'", "published|1|-"),
        ("topic = '302'", "pending|1|invalid_response"),
        ("topic = '307'", "pending|1|invalid_response"),
        ("topic = '400'", "pending|1|rejected"),
        ("topic = '410'", "terminal|1|rejected"),
        ("topic = '429'", "pending|1|rate_limited"),
        ("topic = '503'", "pending|1|unavailable"),
        ("topic = 'silence'", "pending|1|timeout"),
        ("dedupe_key = 'two\nlines'", "pending|1|misconfigured"),
    ];
    db.enqueue(9).await;
    for (row, (columns, _)) in cases.iter().enumerate() {
        db.set(row + 1, columns).await;
    }
    relay_on(&db.store, sink.with_timeout(Duration::from_secs(2)))
        .build()
        .unwrap()
        .drain_once()
        .await
        .unwrap();
    assert_eq!(db.states().await, cases.map(|(_, state)| state));
    assert_eq!(requests.lock().unwrap().len(), 8);
}

#[tokio::test]
async fn the_next_attempt_is_no_sooner_than_the_receiver_asks() {
    let (db, (sink, _)) = (Db::new().await, receiver().await);
    let in_two_hours =
        httpdate::fmt_http_date(std::time::SystemTime::now() + Duration::from_secs(7230));
    let cases = [
        ("429 630", 10),
        (&*format!("503 {in_two_hours}"), 120),
        ("503 99999999999999999999999", 1440),
        ("429 0", 0),
        ("429 -5", 0),
        ("429 soon", 0),
        ("429 Thu, 01 Jan 1970 00:00:00 GMT", 0),
    ];
    db.enqueue(7).await;
    for (row, (topic, _)) in cases.iter().enumerate() {
        db.set(row + 1, &format!("topic = '{topic}'")).await;
    }
    let start = Timestamp::now();
    relay_on(&db.store, sink).build().unwrap().drain_once().await.unwrap();
    let minutes = format!(
        "SELECT (unixepoch(available_at) - unixepoch('{start}')) / 60 FROM netscript_command_outbox ORDER BY id"
    );
    assert_eq!(db.sql(minutes).await, cases.map(|(_, minutes)| minutes.to_string()));
}

#[tokio::test]
async fn a_stop_does_not_wait_for_a_silent_receiver() {
    let (db, (sink, requests)) = (Db::new().await, receiver().await);
    db.enqueue(1).await;
    db.set(1, "topic = 'silence'").await;
    let relay = relay_on(&db.store, sink.with_timeout(Duration::from_secs(3600))).build().unwrap();
    relay.start();
    soon(async {
        while requests.lock().unwrap().is_empty() {
            pause(5).await;
        }
        relay.stop().await;
    })
    .await;
    assert_eq!(db.states().await, ["pending|0|-"]);
}

#[test]
fn bad_settings_are_refused_and_secrets_are_not_printed() {
    let url = "http://user:hidden@127.0.0.1/hidden";
    for (url, secret) in [
        ("127.0.0.1", SECRET),
        ("ftp://127.0.0.1", SECRET),
        (url, "c2lnbg=="),
        (url, "whsec_"),
        (url, "whsec_!"),
        (url, " , "),
        (url, "whsec_c2lnbg== c2lnbg=="),
    ] {
        assert!(WebhookSink::new(url, secret).is_err(), "{url} {secret}");
    }
    let as_saved = format!("\u{feff}{SECRET}\r\n");
    let printed = format!("{:?}", WebhookSink::new(url, &as_saved).unwrap());
    assert_eq!(printed, r#"WebhookSink { host: Some("127.0.0.1"), .. }"#);
}
