//! What `idempotent` adds to a contract.

use netscript_service::Cors;
use netscript_service::http::{Method, Request};
use netscript_service::prelude::*;
use serde_json::{Value, json};

fn document<I, O, E>(procedure: Procedure<I, O, E>) -> Result<Value, ConfigError> {
    Contract::new().procedure(procedure).openapi(&OpenApiOptions::new())
}

fn pay() -> Procedure {
    Procedure::new("pay")
}

#[test]
fn openapi_has_the_headers_and_the_errors() {
    let plain = document(pay()).unwrap().to_string();
    assert!(!plain.contains("Idempot") && !plain.contains("409"), "{plain}");

    let document = document(pay().idempotent().status(201).idempotent()).unwrap();
    let operation = &document["paths"]["/pay"]["post"];
    let [key] = &operation["parameters"].as_array().unwrap()[..] else { panic!("{operation}") };
    assert_eq!(
        json!([key["name"], key["in"], key["required"]]),
        json!(["Idempotency-Key", "header", true])
    );
    let responses = &operation["responses"];
    assert_eq!(responses["201"]["headers"]["Idempotent-Replayed"]["schema"]["const"], "true");

    let codes = |status: &str| {
        let branches =
            responses[status]["content"]["application/json"]["schema"]["anyOf"].as_array();
        let errors = branches.unwrap().iter();
        let errors = errors.filter_map(|error| document.pointer(&error["$ref"].as_str()?[1..]));
        let codes = errors.map(|error| &error["properties"]["code"]["const"]);
        codes.filter_map(Value::as_str).collect::<Vec<_>>()
    };
    assert_eq!(codes("409"), ["COMMAND_CONFLICT", "IDEMPOTENCY_KEY_REUSE", "COMMAND_IN_PROGRESS"]);
    assert_eq!([codes("422"), codes("503")], [["VALIDATION_ERROR"], ["SERVICE_UNAVAILABLE"]]);
}

#[test]
fn a_key_in_a_detailed_input_is_listed_once() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "kebab-case")]
    struct Headers {
        idempotency_key: String,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Detailed {
        headers: Headers,
    }
    let document = document(Procedure::<Detailed>::new("pay").detailed_input().idempotent());
    assert_eq!(
        document.unwrap()["paths"]["/pay"]["post"]["parameters"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn reads_streams_and_clashing_codes_are_refused() {
    #[derive(ProcedureError)]
    #[allow(dead_code, reason = "it is only declared")]
    enum Own {
        ServiceUnavailable,
    }
    for (outcome, problem) in [
        (document(pay().idempotent().get("/pay")), "a GET must not change anything"),
        (document(pay().method(Method::HEAD).idempotent()), "a HEAD must not change anything"),
        (document(Procedure::<(), Events<u8>>::new("pay").idempotent()), "a stream cannot"),
        (
            document(Procedure::<(), (), Own>::new("pay").idempotent()),
            "`idempotent` declares the error SERVICE_UNAVAILABLE",
        ),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.starts_with(&format!("procedure `pay`: {problem}")), "{message}");
    }
}

#[tokio::test]
async fn cors_exposes_the_replay_header_once_and_only_where_there_is_one() {
    for (procedure, configured, exposed) in [
        (pay(), "x-own", "x-own,Retry-After,X-Request-ID"),
        (pay().idempotent(), "x-own", "x-own,Retry-After,X-Request-ID,Idempotent-Replayed"),
        (pay().idempotent(), "idempotent-replayed", "idempotent-replayed,Retry-After,X-Request-ID"),
    ] {
        let router = Router::new().procedure(procedure, async |_, ()| Ok(()));
        let cors = Cors::new().any_origin().expose_headers([configured]);
        let app = create_service(router, "till").with_cors(cors).with_rpc().build().unwrap();
        let response = app.fetch(Request::post("/api/pay").body("").unwrap()).await;
        assert_eq!(response.headers()["access-control-expose-headers"], exposed);
    }
}
