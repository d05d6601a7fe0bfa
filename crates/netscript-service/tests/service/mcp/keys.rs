//! The idempotency key as an argument.

use netscript_service::commands::testing::{MemoryConnection, MemoryStore};
use netscript_service::commands::*;
use netscript_service::prelude::*;
use netscript_service::{Input, ServiceApp};
use serde_json::{Value, json};

use super::{call, list, serve};
use crate::support::send;

const KEY: &str = "0123456789abcdef";

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Strict {
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Keyed {
    attempt: Option<String>,
}

struct Keep;

impl Command for Keep {
    const DEFINITION: Definition = Definition::new("keep", 1, Audit::Optional, Outbox::Optional);
    type Input = Value;
    type Output = Value;
    type Error = Error;

    fn scope(&self, _: &Value, _: &Actor) -> String {
        "all".into()
    }
}

impl Handle<MemoryStore> for Keep {
    async fn handle(
        &self,
        _: &mut MemoryConnection,
        _: &mut Execution,
        input: Value,
    ) -> Result<Value, CommandError<Error>> {
        Ok(input)
    }
}

/// The tool `keep`, whose command gives back its input.
fn keeping<I: Input + Serialize>(
    declare: fn(Procedure<I, Value>) -> Procedure<I, Value>,
) -> ServiceApp {
    let executor = Arc::new(Executor::new(MemoryStore::new()));
    serve(
        Router::new().procedure(declare(Procedure::new("keep").tool()), move |cx, input| {
            let (executor, input) = (Arc::clone(&executor), json!(input));
            async move {
                Ok(cx.execute(&executor, &Keep, input).with_actor(Actor::system("test")).await?)
            }
        }),
    )
}

#[tokio::test]
async fn the_key_is_no_part_of_the_input_and_is_one_key_on_every_transport() {
    let text = json!({ "text": "a" });
    for (app, mut arguments, input) in [
        (keeping::<Strict>(Procedure::idempotent), text.clone(), text.clone()),
        (keeping::<Value>(Procedure::idempotent), json!({ "input": text }), text.clone()),
        (keeping::<()>(Procedure::idempotent), json!({}), json!(null)),
    ] {
        let schema = list(&app, &[]).await[0]["inputSchema"].take();
        assert!(!jsonschema::is_valid(&schema, &arguments));
        arguments["idempotencyKey"] = KEY.into();
        assert!(jsonschema::is_valid(&schema, &arguments));
        for replayed in [None, Some("true")] {
            let answer = call(&app, &[], "keep", arguments.clone()).await;
            assert_eq!(answer.output()["result"], input);
            assert_eq!(answer.header("idempotent-replayed"), replayed);
        }
        let over_rest =
            send(&app, "POST /api/keep", &[("idempotency-key", KEY)], input.to_string()).await;
        assert_eq!(over_rest.header("idempotent-replayed"), Some("true"));
    }
}

#[tokio::test]
async fn a_key_may_be_in_any_script() {
    let app = keeping::<()>(Procedure::idempotent);
    for replayed in [None, Some("true")] {
        let answer =
            call(&app, &[], "keep", json!({ "idempotencyKey": "заказ-чая-номер-один" })).await;
        assert_eq!(
            (answer.output(), answer.header("idempotent-replayed")),
            (json!({ "result": null }), replayed)
        );
    }
}

#[tokio::test]
async fn a_bad_key_is_an_error_of_the_argument_and_no_header_stands_in() {
    let app = keeping::<Strict>(Procedure::idempotent);
    for key in [json!(null), json!("short"), json!(1), json!(format!("{KEY}\n{KEY}"))] {
        let arguments = json!({ "text": "a", "idempotencyKey": key });
        let error = call(&app, &[("idempotency-key", KEY)], "keep", arguments).await.tool_error();
        assert_eq!(error["data"]["fieldErrors"], json!({ "idempotencyKey": [error["message"]] }));
    }
}

#[tokio::test]
async fn an_optional_key_may_be_left_out_but_not_be_bad() {
    let app = keeping::<Strict>(Procedure::optionally_idempotent);
    let tool = list(&app, &[]).await[0].take();
    assert_eq!(tool["inputSchema"]["required"], json!(["text"]));
    assert_eq!(tool["annotations"]["idempotentHint"], false);
    let keyed = |key| json!({ "text": "a", "idempotencyKey": key });
    for (arguments, replayed) in [
        (json!({ "text": "a" }), None),
        (keyed(json!(null)), None),
        (keyed(json!(KEY)), None),
        (keyed(json!(KEY)), Some("true")),
    ] {
        let answer = call(&app, &[], "keep", arguments).await;
        assert_eq!(answer.output()["result"]["text"], "a");
        assert_eq!(answer.header("idempotent-replayed"), replayed);
    }
    for key in [json!("short"), json!(1), json!(format!("{KEY}\n"))] {
        assert_eq!(call(&app, &[], "keep", keyed(key)).await.tool_error()["status"], 422);
    }
}

#[tokio::test]
async fn a_declared_key_field_is_the_argument() {
    let app = keeping::<Keyed>(|procedure| procedure.idempotent_by("attempt"));
    let schema = list(&app, &[]).await[0]["inputSchema"].take();
    assert_eq!(schema["required"], json!(["attempt"]));
    assert!(schema["properties"]["idempotencyKey"].is_null());
    for replayed in [None, Some("true")] {
        let answer = call(&app, &[], "keep", json!({ "attempt": KEY })).await;
        assert_eq!(answer.header("idempotent-replayed"), replayed);
    }
    let error = call(&app, &[], "keep", json!({})).await.tool_error();
    assert!(error["message"].as_str().unwrap().ends_with("in `attempt`"));
}
