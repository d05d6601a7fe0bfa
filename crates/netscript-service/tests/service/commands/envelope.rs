//! What a command learns from its request.

use netscript_service::commands::Executor;
use netscript_service::http::Request;
use serde_json::{Value, json};

use super::notes::{ADA, KEY, in_memory, post, save, service, sqlite};

#[tokio::test]
async fn one_user_sends_one_key_in_two_tenants() {
    let app = service(Executor::new(sqlite().await)).build().unwrap();
    for outcome in ["applied", "replayed"] {
        for (token, note) in [("Bearer acme", "acme/1"), ("Bearer globex", "globex/2")] {
            let answer = save(&app, &[("authorization", token), ADA[1]]).await;
            assert_eq!((&*answer.outcome(), answer.body), (outcome, json!(note)));
        }
    }
}

#[tokio::test]
async fn a_key_is_one_value_of_16_to_256_bytes_bare_or_quoted() {
    let (app, store) = in_memory();
    let with_keys = async |keys: &[&[u8]]| {
        let keys = keys.iter().map(|key| ("idempotency-key", *key));
        let headers: Vec<_> = keys.chain([(ADA[0].0, ADA[0].1.as_bytes())]).collect();
        save(&app, &headers).await
    };
    let (key, other) = (KEY.as_bytes(), b"fedcba9876543210");
    let quoted = format!(" \"{KEY}\"\t");
    let refused: [&[&[u8]]; 7] = [
        &[],
        &[b"\""],
        &[&key[1..]],
        &[b"\"0123456789abcde\""],
        &[&[b'k'; 257]],
        &[&[0xe9; 16]],
        &[key, other],
    ];
    for keys in refused {
        let answer = with_keys(keys).await;
        assert_eq!(answer.outcome(), "422 VALIDATION_ERROR", "{keys:?}");
        let message = answer.body["message"].as_str().unwrap();
        assert!(message.contains("Idempotency-Key header of 16 to 256 bytes"), "{message}");
        assert_eq!(answer.body["data"]["reason"], "idempotency_required");
    }
    assert!(store.snapshot().business().is_empty());

    assert_eq!(with_keys(&[key]).await.outcome(), "applied");
    assert_eq!(with_keys(&[quoted.as_bytes()]).await.outcome(), "replayed");
    assert_eq!(with_keys(&[key, quoted.as_bytes()]).await.outcome(), "replayed");
    assert_eq!(with_keys(&["é".repeat(8).as_bytes()]).await.outcome(), "applied");
}

#[tokio::test]
async fn an_optional_key_is_optional_where_the_contract_does_not_demand_it() {
    let (app, store) = in_memory();
    let jot = async |headers| post(&app, "/api/jot", headers, json!({ "text": "one" })).await;
    for (headers, outcome) in
        [(&ADA[..1], "applied"), (&ADA[..1], "applied"), (&ADA, "applied"), (&ADA, "replayed")]
    {
        assert_eq!(jot(headers).await.outcome(), outcome);
    }
    assert_eq!((store.snapshot().audit().len(), store.snapshot().receipts().len()), (3, 1));
}

#[tokio::test]
async fn an_anonymous_caller_needs_an_actor_from_the_procedure() {
    let (app, store) = in_memory();
    let call = async |path| post(&app, path, &ADA[1..], json!({ "text": "one" })).await.outcome();
    assert_eq!(call("/api/scribble").await, "401 UNAUTHORIZED");
    assert_eq!([call("/api/sign").await, call("/api/sign").await], ["applied", "replayed"]);
    assert_eq!(store.snapshot().audit()[0].actor_kind, "system");
}

#[tokio::test]
async fn a_get_runs_no_command() {
    let (app, store) = in_memory();
    let request = Request::get("/api/peek?text=one").header(ADA[0].0, ADA[0].1).body("").unwrap();
    assert_eq!(app.request(request).await.unwrap().status(), 500);
    assert!(store.snapshot().business().is_empty());
}

#[tokio::test]
async fn rows_carry_the_caller_the_request_id_and_what_is_valid_of_the_trace() {
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    for (sent, kept) in [
        ([parent, "vendor=1"], [Some(parent), Some("vendor=1")]),
        ([parent, "no pair"], [Some(parent), None]),
        (["unreadable", "vendor=1"], [None, None]),
    ] {
        let (app, store) = in_memory();
        let more = [("x-request-id", "r-7"), ("traceparent", sent[0]), ("tracestate", sent[1])];
        assert_eq!(save(&app, &[&ADA[..], &more].concat()).await.outcome(), "applied");
        let snapshot = store.snapshot();
        let (audit, outbox) = (&snapshot.audit()[0], &snapshot.outbox()[0]);
        assert_eq!([outbox.traceparent.as_deref(), outbox.tracestate.as_deref()], kept);
        assert_eq!(
            (&*audit.actor_subject, audit.actor_scheme.as_deref(), &*audit.origin.correlation_id),
            ("user:ada", Some("bearer"), "r-7")
        );
    }
}

#[tokio::test]
async fn a_batch_item_has_its_own_key() {
    let app = service(Executor::new(sqlite().await)).build().unwrap();
    let replay_marks = async |headers: &[(&str, &str)], keys: [&str; 2]| {
        let items = keys.map(|key| {
            let (headers, body) =
                (json!({ "idempotency-key": key }), json!({ "json": { "text": "one" } }));
            json!({ "url": "/api/rpc/save", "headers": headers, "body": body })
        });
        let headers = [headers, &[("x-orpc-batch", "buffered")]].concat();
        let answer = post(&app, "/api/rpc/save/__batch__", &headers, json!(items)).await;
        assert!(!answer.headers.contains_key("idempotent-replayed"));
        let is_replayed = |result: &Value| {
            assert_eq!(result["status"], 200, "{result}");
            result["headers"]["idempotent-replayed"] == "true"
        };
        answer.body.as_array().unwrap().iter().map(is_replayed).collect::<Vec<_>>()
    };
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|letter| letter.repeat(16));
    assert_eq!(replay_marks(&ADA[..1], [&a, KEY]).await, [false, false]);
    assert_eq!(replay_marks(&ADA[..1], [&a, &b]).await, [true, false]);
    assert_eq!(replay_marks(&ADA, [&c, &d]).await, [false, false]);
}

#[tokio::test]
async fn a_key_on_a_whole_batch_serves_one_call_and_refuses_its_twin() {
    let app = service(Executor::new(sqlite().await)).build().unwrap();
    let item = json!({ "url": "/api/rpc/save", "body": { "json": { "text": "one" } } });
    let headers = [ADA[0], ADA[1], ("x-orpc-batch", "buffered")];
    let results = post(&app, "/api/rpc/save/__batch__", &headers, json!([item, item])).await.body;
    assert_eq!([&results[0]["status"], &results[1]["status"]], [200, 422]);
    let message = results[1]["body"]["json"]["message"].as_str().unwrap();
    assert!(message.contains("in a batch, one for each call"), "{message}");
}
