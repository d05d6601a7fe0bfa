//! The receiving end of a webhook.

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use netscript_commands::Timestamp;
use netscript_commands::relay::{ReceiveError, WebhookReceiver, WebhookSink};

use super::event_kit::*;
use super::webhook::{SECRET, serve};

type Db = super::Db<sqlx::Sqlite>;

const STEP: &str = r#"{ "type": "walk.step", "timestamp": "now", "data": ["a", 1] }"#;

/// As a sender that is not ours signs.
fn signed(id: &str, seconds_ago: i64, body: &str) -> HeaderMap {
    let timestamp = (Timestamp::now().unix_millis() / 1000 - seconds_ago).to_string();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(b"signing key").unwrap();
    let mac = mac.chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();
    let signature = format!("v1a,c2ln v1,! v1,{}", BASE64_STANDARD.encode(mac));
    let headers =
        [("webhook-id", id), ("webhook-timestamp", &timestamp), ("webhook-signature", &signature)];
    headers
        .into_iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect()
}

#[tokio::test]
async fn each_id_takes_effect_once_and_other_topics_are_ignored() {
    let db = Db::new().await;
    let receiver = WebhookReceiver::new(SECRET, digits(&db.store)).unwrap();
    let long = "i".repeat(1000);
    let calls =
        [("1", STEP), ("1", STEP), ("2", r#"{"type":"other"}"#), (&long, STEP), (&long, STEP)];
    let calls = calls.map(async |(id, body)| {
        receiver.receive("shop", &signed(id, 200, body), body.as_bytes()).await
    });
    futures_util::future::try_join_all(calls).await.unwrap();
    assert_eq!(db.balances().await, ["a|11"]);
}

#[tokio::test]
async fn what_is_not_signed_fresh_and_whole_has_no_effect() {
    let db = Db::new().await;
    let receiver = WebhookReceiver::new(SECRET, digits(&db.store)).unwrap();
    let changed = |name, value: &str| {
        let mut headers = signed("1", 0, STEP);
        headers.insert::<&str>(name, value.parse().unwrap());
        (headers, STEP)
    };
    let as_signed = |body| (signed("1", 0, body), body);
    let cases = [
        ((HeaderMap::new(), STEP), "Send webhook-id"),
        (changed("webhook-id", "2"), "No signature"),
        (changed("webhook-signature", "v1,"), "No signature"),
        (changed("webhook-timestamp", "-9223372036854775808"), "within 5 minutes"),
        ((signed("1", 0, "{}"), STEP), "No signature"),
        ((signed("1", 400, STEP), STEP), "within 5 minutes"),
        ((signed("1", -400, STEP), STEP), "within 5 minutes"),
        (as_signed("{"), "must be JSON"),
        (as_signed(r#"{"type":"walk.step","data":["a","b"]}"#), "`walk.step`: [1]: invalid type"),
        (as_signed(r#"{"type":"walk.step","data":["a",0]}"#), "The consumer failed"),
    ];
    for ((headers, body), problem) in cases {
        let error = receiver.receive("shop", &headers, body.as_bytes()).await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
    assert_eq!(db.totals().await, "0|0|0|0");
}

#[tokio::test]
async fn either_end_may_be_the_first_to_rotate_its_secret() {
    const NEW: &str = "whsec_bmV3IGtleQ==";
    let (listed, on_lines) = (format!("{NEW},{SECRET}"), format!("{SECRET}\r\n{NEW}\r\n"));
    for (senders, receivers, is_taken) in [
        (&*listed, SECRET, true),
        (&listed, NEW, true),
        (NEW, &on_lines, true),
        (NEW, SECRET, false),
    ] {
        let (db, (url, requests)) = (Db::new().await, serve().await);
        emit(&db.store, "a1").await;
        let relay = eager(&db.store)
            .with_subscription(walks("hook", WebhookSink::new(&url, senders).unwrap()));
        drain(&relay.build().unwrap()).await;

        let (headers, body) = requests.lock().unwrap().remove(0);
        let receiver = WebhookReceiver::new(receivers, digits(&db.store)).unwrap();
        let outcome = receiver.receive("shop", &headers, body.as_bytes()).await;
        assert_eq!(matches!(outcome, Err(ReceiveError::Unsigned(_))), !is_taken);
        assert_eq!(db.balances().await.len(), usize::from(is_taken));
    }
}
