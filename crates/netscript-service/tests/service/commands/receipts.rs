//! Receipts that a TypeScript service wrote, or an earlier release.

use netscript_service::commands::testing::MemoryStore;
use netscript_service::commands::{Actor, CanonicalJson, Envelope, Executor};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::notes::{Answer, KEY, post};
use super::quotes::{Ask, Quote, shop};

const REUSE: &str = "409 IDEMPOTENCY_KEY_REUSE";
const OFFER: &str = r#"{"memo":null,"note":null,"price":7}"#;

fn envelope() -> Envelope {
    Envelope::new(Actor::system("shop"), "first").with_key(KEY)
}

/// A store whose receipt has the hash of exactly this fingerprint.
async fn stored(fingerprint: Value, response: &str) -> MemoryStore {
    let model = Executor::new(MemoryStore::new());
    model.execute(&Ask::Whole, envelope(), Quote::default()).await.unwrap();
    let mut receipt = model.store().snapshot().receipts()[0].clone();
    let material = json!({
        "actor": { "kind": "system", "subject": "shop" },
        "command": "quote.ask",
        "definitionVersion": 1,
        "expectedVersion": null,
        "input": fingerprint,
        "scope": "quotes",
    });
    let hash = Sha256::digest(CanonicalJson::encode(&material).unwrap().as_str());
    receipt.claim.request_hash = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    receipt.response_json = Some(response.into());
    let store = MemoryStore::new();
    store.seed_receipt(receipt);
    store
}

async fn retry(ask: Ask, store: &MemoryStore, mut sent: Value) -> Answer {
    sent["idempotencyKey"] = KEY.into();
    post(&shop(ask, store), "/api/ask", &[("accept", "*/*")], sent).await
}

/// Each field of each line is absent, null or set, with no pattern that a search could find.
fn lines(count: usize, seed: usize) -> Value {
    let line = |at: usize| {
        let choices = Sha256::digest(format!("{seed} {at}"));
        let fields = [("note", json!("gift")), ("width", json!(0.1))].into_iter().zip(choices);
        let sent = fields.filter(|(_, choice)| choice % 3 > 0);
        sent.map(|((name, value), choice)| (name, json!((choice % 3 == 1).then_some(value))))
            .collect::<Value>()
    };
    (0..count).map(line).collect()
}

#[tokio::test]
async fn what_typescript_hashed_replays_whichever_fields_were_absent_or_null() {
    for ask in Ask::ALL {
        let by_hand = [
            json!({ "lines": [{}, { "note": null }], "note": null, "memo": 1, "tags": ["a"] }),
            json!({ "lines": [{ "note": null }], "memo": { "note": null }, "tags": [] }),
            json!({ "lines": [], "dueDate": null, "memo": [1e18], "tags": [] }),
        ];
        let long = (0..5).map(|seed| json!({ "lines": lines(200, seed), "tags": [] }));
        for sent in by_hand.into_iter().chain(long) {
            let store = stored(ask.of(sent.clone()), OFFER).await;
            let answer = retry(ask, &store, sent.clone()).await;
            assert_eq!(answer.outcome(), "replayed", "{ask:?} {sent}");
            assert_eq!(answer.body["price"], 7);
        }
    }
}

#[tokio::test]
async fn what_serde_or_zod_fills_in_or_skips_makes_no_other_request() {
    let with = |fill: fn(&mut Value)| {
        let mut sent = json!({ "lines": lines(200, 0) });
        sent["lines"].as_array_mut().unwrap().iter_mut().for_each(fill);
        sent
    };
    let full = json!({ "note": null, "memo": null, "tags": [], "lines": [] });
    let mut with_key = full.clone();
    with_key["idempotencyKey"] = KEY.into();
    for (hashed, sent) in [
        (json!({}), json!({})),
        (json!({ "coupon": null }), json!({ "coupon": null })),
        (json!({}), json!({ "note": null, "coupon": null })),
        // `.default(null)` on a field of each line.
        (with(|line| line["width"] = line["width"].take()), with(|_| ())),
        // As serde spells it, with a key's field that no procedure has named yet, or without.
        (with_key, json!({})),
        (full, json!({})),
    ] {
        for ask in Ask::ALL {
            let answer =
                retry(ask, &stored(ask.of(hashed.clone()), OFFER).await, sent.clone()).await;
            assert_eq!(answer.outcome(), "replayed", "{ask:?} {hashed}");
        }
    }
}

#[tokio::test]
async fn a_request_that_differs_is_refused() {
    for (one, other) in [
        (json!({}), json!({ "note": "" })),
        (json!({}), json!({ "dueDate": null })),
        (json!({}), json!({ "coupon": "" })),
        (json!({}), json!({ "memo": {} })),
        (json!({}), json!({ "memo": false })),
        (json!({ "memo": {} }), json!({ "memo": { "note": null } })),
        (json!({ "memo": [{}] }), json!({ "memo": [{ "a": null }] })),
        (json!({ "memo": [] }), json!({ "memo": [null] })),
        (json!({ "labels": { "a": "b" } }), json!({ "labels": { "a": "b", "c": null } })),
        (json!({}), json!({ "urgent": true })),
        (json!({ "lines": [] }), json!({ "lines": [{}] })),
        (json!({ "lines": [{}] }), json!({ "lines": [{ "width": 0 }] })),
        (json!({ "lines": lines(200, 0) }), json!({ "lines": lines(200, 1) })),
    ] {
        for ask in Ask::ALL {
            for (first, second) in [(&one, &other), (&other, &one)] {
                let ours = MemoryStore::new();
                assert_eq!(retry(ask, &ours, first.clone()).await.outcome(), "applied");
                for store in [ours, stored(ask.of(first.clone()), OFFER).await] {
                    let answer = retry(ask, &store, second.clone()).await;
                    assert_eq!(answer.outcome(), REUSE, "{ask:?} {first} {second}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_value_that_was_sent_and_that_serde_skips_replays() {
    for ask in Ask::ALL {
        for (field, value) in
            [("coupon", Value::Null), ("labels", json!({})), ("urgent", json!(false))]
        {
            let sent = json!({ field: value });
            let answer = retry(ask, &stored(ask.of(sent.clone()), OFFER).await, sent).await;
            assert_eq!(answer.outcome(), "replayed", "{ask:?} {field}");
        }
    }
}

#[tokio::test]
async fn a_null_stays_with_its_item_when_the_fingerprint_sorts_a_list() {
    let store = MemoryStore::new();
    let (a, b) = (json!({ "note": "a", "color": null }), json!({ "note": "b", "color": null }));
    for (lines, outcome) in [
        (json!([a, b]), "applied"),
        (json!([b, a]), "replayed"),
        (json!([{ "note": "b" }, a]), REUSE),
    ] {
        assert_eq!(retry(Ask::Sorted, &store, json!({ "lines": lines })).await.outcome(), outcome);
    }
}

#[tokio::test]
async fn many_fields_under_a_huge_key_are_not_searched() {
    for (key_bytes, outcome) in [(100, "replayed"), (100_000, REUSE)] {
        let sent =
            json!({ "groups": { "k".repeat(key_bytes): lines(200, 0) }, "tags": [], "lines": [] });
        let answer = retry(Ask::Whole, &stored(sent.clone(), OFFER).await, sent).await;
        assert_eq!(answer.outcome(), outcome);
    }
}

#[tokio::test]
async fn an_executor_that_never_saw_the_request_finds_a_few_nulls_by_trying() {
    let sent =
        json!({ "lines": [{ "note": null }, { "width": null }, {}], "memo": {}, "tags": [] });
    let executor = Executor::new(stored(sent.clone(), OFFER).await);
    let replays = async |sent| {
        let (envelope, quote) = (envelope(), serde_json::from_value(sent).unwrap());
        executor.execute(&Ask::Whole, envelope, quote).await.is_ok_and(|it| it.is_replayed())
    };
    assert!(replays(sent.clone()).await);
    for (field, value) in [("dueDate", Value::Null), ("memo", json!({ "note": null }))] {
        let mut other = sent.clone();
        other[field] = value;
        assert!(!replays(other).await, "{field}");
    }
}

#[tokio::test]
async fn a_stored_answer_may_leave_fields_out_but_loses_none() {
    let bare = |price| json!({ "price": price, "note": null, "memo": null });
    let mut nested = bare(7);
    nested["extras"] = json!([bare(1), bare(2)]);
    for (response, expected) in [
        (r#"{"price":7}"#, Some(bare(7))),
        (r#"{"extras":[],"price":7}"#, Some(bare(7))),
        (r#"{"extras":[{"price":1},{"note":null,"price":2}],"price":7}"#, Some(nested)),
        (r#"{"note":"no price"}"#, None),
        (r#"{"price":7,"tax":2}"#, None),
    ] {
        let answer = retry(Ask::Whole, &stored(json!({}), response).await, json!({})).await;
        match expected {
            Some(body) => assert_eq!((answer.outcome(), answer.body), ("replayed".into(), body)),
            None => assert_eq!(answer.status, 500, "{response}"),
        }
    }
}
