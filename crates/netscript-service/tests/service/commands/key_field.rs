//! A key in a field of the input.

use netscript_service::client::ClientOptions;
use netscript_service::commands::testing::MemoryStore;
use netscript_service::prelude::*;
use serde_json::json;

use super::notes::{KEY, post};
use super::quotes::{Ask, Quote, QuotesContract, shop};

#[tokio::test]
async fn the_field_and_the_header_are_one_key() {
    for ask in Ask::ALL {
        let app = shop(ask, &MemoryStore::new());
        let header = [("idempotency-key", KEY)];
        for (headers, body, outcome) in [
            (&header[..0], json!({ "idempotencyKey": KEY }), "applied"),
            (&header, json!({}), "replayed"),
            (&header, json!({ "idempotencyKey": null }), "replayed"),
            (&header, json!({ "idempotencyKey": KEY }), "replayed"),
            (&header, json!({ "memo": { "idempotencyKey": KEY } }), "409 IDEMPOTENCY_KEY_REUSE"),
        ] {
            let answer = post(&app, "/api/ask", headers, body.clone()).await;
            assert_eq!(answer.outcome(), outcome, "{ask:?} {body}");
        }
    }
}

#[tokio::test]
async fn a_missing_short_or_second_key_is_an_error_of_the_field() {
    let app = shop(Ask::Whole, &MemoryStore::new());
    let header = [("idempotency-key", KEY)];
    for (headers, key) in [
        (&header[..0], None),
        (&header[..0], Some("short")),
        (&header, Some("another key of 16 bytes")),
    ] {
        let answer = post(&app, "/api/ask", headers, json!({ "idempotencyKey": key })).await;
        assert_eq!(answer.outcome(), "422 VALIDATION_ERROR");
        let data = &answer.body["data"];
        assert_eq!(data["fieldErrors"], json!({ "idempotencyKey": [answer.body["message"]] }));
        assert_eq!(data["formErrors"], json!([]));
    }
}

#[tokio::test]
async fn the_client_makes_a_key_only_if_the_input_has_none() {
    let store = MemoryStore::new();
    let client = QuotesContract::client(shop(Ask::Whole, &store));
    let mut keyed = Quote::default();
    keyed.idempotency_key = Some(KEY.into());
    for quote in [keyed.clone(), keyed, Quote::default(), Quote::default()] {
        client.ask(quote).await.unwrap();
    }
    client.with_idempotency_key(KEY).ask(Quote::default()).await.unwrap();
    assert_eq!(store.snapshot().receipts().len(), 3);
}

#[test]
fn the_documents_name_the_field_and_do_not_demand_the_header() {
    let contract = QuotesContract::contract();
    let document = contract.openapi(&OpenApiOptions::new()).unwrap();
    let header = &document["paths"]["/ask"]["post"]["parameters"][0];
    assert_eq!(json!([header["name"], header["required"]]), json!(["Idempotency-Key", false]));
    assert!(header["description"].as_str().unwrap().contains("`idempotencyKey`"));
    assert!(contract.typescript().unwrap().contains("keyField: 'idempotencyKey'"));
}

#[test]
fn the_field_must_be_text_in_the_input() {
    #[derive(Deserialize, JsonSchema)]
    #[allow(dead_code, reason = "it is only declared")]
    struct Detailed {
        body: Quote,
    }
    fn problem<I>(procedure: Procedure<I>) -> Option<String> {
        let document = Contract::new().procedure(procedure).openapi(&OpenApiOptions::new());
        document.err().map(|error| error.to_string())
    }
    for field in ["idempotency_key", "tags"] {
        let problem = problem(Procedure::<Quote>::new("ask").idempotent_by(field)).unwrap();
        assert!(problem.contains(&format!("its key is in `{field}`")), "{problem}");
    }
    assert!(problem(Procedure::<()>::new("ask").idempotent_by("key")).is_some());
    let detailed = Procedure::<Detailed>::new("ask").detailed_input();
    assert_eq!(problem(detailed.idempotent_by("idempotencyKey")), None);
}
