//! What is sent fits the published schema.

use std::collections::BTreeMap;

use netscript_service::Output;
use netscript_service::prelude::*;
use serde::Serializer;
use serde_json::json;

use super::ways::components;
use crate::support::{Log, post, public};

fn as_text<S: Serializer>(value: &impl ToString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&value.to_string())
}

with_both_derives! {
    #[test]
    fn what_can_be_null_is_published_as_nullable() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Inner {
            inner: Option<u8>,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Outer<T> {
            #[serde(skip_serializing_if = "Option::is_none")]
            double: Option<Option<u8>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            generic: Option<T>,
            #[serde(flatten)]
            flat: Option<Inner>,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Root {
            #[serde(flatten)]
            outer: Outer<Option<u8>>,
        }
        let fields = &components::<Root>()["Root"]["properties"];
        for name in ["double", "generic", "inner"] {
            assert_eq!(fields[name]["type"], json!(["integer", "null"]), "{name}");
        }
    }

    #[test]
    fn the_values_of_a_map_beside_an_enum_are_published_like_any_other() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(tag = "kind")]
        enum Kind {
            Only,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Root {
            #[serde(flatten)]
            kind: Kind,
            #[serde(flatten)]
            rest: BTreeMap<String, u64>,
        }
        let values = &components::<Root>()["Root"]["unevaluatedProperties"];
        assert_eq!(values["type"], json!(["integer", "string"]));
    }
}

#[derive(Debug, Serialize, JsonSchema)]
struct Liar {
    #[serde(serialize_with = "as_text")]
    id: u32,
}

#[derive(Debug, ProcedureError)]
enum Failure {
    Wrong(Liar),
}

/// Calls a handler on both protocols, and checks that each call is a 500 with this in the log.
async fn is_caught<O: Output>(outcome: fn() -> Result<O, Error<Failure>>, expected: &str) {
    let procedure = Procedure::<(), O, Failure>::new("call");
    let app = public(Router::new().procedure(procedure, move |_, ()| async move { outcome() }));
    let (app, log) = (app.build().unwrap(), Log::capture());
    for target in ["/api/call", "/api/rpc/call"] {
        let answer = post(&app, target, "").await;
        assert_eq!(answer.text().contains("INTERNAL_SERVER_ERROR"), cfg!(debug_assertions));
    }
    let lines = log.lines_with("published schema");
    assert_eq!(
        lines.iter().filter(|it| it.contains(expected)).count() == 2,
        cfg!(debug_assertions),
        "{lines:?}"
    );
}

#[tokio::test]
async fn a_debug_build_names_the_field_that_breaks_its_schema() {
    #[derive(Serialize, schemars::JsonSchema)]
    #[serde(tag = "object")]
    struct Tagged {
        id: u8,
    }
    #[derive(Serialize, JsonSchema)]
    struct Untagged {
        #[serde(serialize_with = "as_text")]
        at: Date,
    }
    fn stream<T: Send + 'static, Done: Send + 'static>(
        event: T,
        end: Result<Done, Failure>,
    ) -> Result<Events<T, Done, Failure>, Error<Failure>> {
        Ok(Events::generate(async move |sender| {
            sender.send(event).await;
            Ok(end?)
        }))
    }
    const LIAR: Liar = Liar { id: 1 };
    is_caught(|| Ok(vec![LIAR]), "`[0].id` must be an integer").await;
    is_caught(|| Ok(Tagged { id: 1 }), "has an unknown key").await;
    is_caught(|| Ok(Untagged { at: Date::now() }), "`at` must be a date").await;
    is_caught::<()>(|| Err(Failure::Wrong(LIAR).into()), "the data of WRONG").await;
    is_caught(|| stream(LIAR, Ok(())), "an event of `call`").await;
    is_caught(|| stream(1, Ok(LIAR)), "the final value").await;
    is_caught(|| stream::<u8, ()>(1, Err(Failure::Wrong(LIAR))), "the data of WRONG").await;
}

#[tokio::test]
async fn a_structs_tag_and_a_pattern_that_is_only_sent_are_published() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "object", rename = "user")]
    struct User {
        id: u8,
    }
    assert_eq!(components::<User>()["user"]["properties"]["object"]["const"], "user");
    let answer = super::ways::json::<User>(json!({ "id": 1 })).await;
    assert_eq!(answer.json(), json!({ "object": "user", "id": 1 }));

    #[derive(Serialize, JsonSchema)]
    struct Secret(#[schemars(regex(pattern = "^(?=a)"))] String);
    let procedure = Procedure::<(), Secret>::new("call");
    let app = public(Router::new().procedure(procedure, async |_, ()| Ok(Secret("a".into()))));
    assert_eq!(post(&app.build().unwrap(), "/api/call", "").await.json(), "a");
}

#[tokio::test]
async fn a_big_decimal_with_an_exponent_fits_its_schema() {
    for text in ["0.00000001", "1e40"] {
        let answer = super::ways::json::<bigdecimal::BigDecimal>(json!(text)).await;
        let sent = answer.json().as_str().and_then(|it| it.parse::<bigdecimal::BigDecimal>().ok());
        assert_eq!(sent, text.parse().ok(), "{}", answer.text());
    }
}

#[tokio::test]
async fn untyped_values_are_told_apart_in_a_set() {
    type Set = std::collections::HashSet<serde_json::Value>;
    let answer = super::ways::json::<Set>(json!([1, "a"])).await;
    assert_eq!(answer.json().as_array().map(Vec::len), Some(2), "{}", answer.text());
}

#[tokio::test]
async fn a_field_that_is_kept_out_of_the_schema_may_be_sent() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Report {
        id: u8,
        #[serde(default)]
        #[schemars(skip)]
        trace: u8,
    }
    let answer = super::ways::json::<Report>(json!({ "id": 1 })).await;
    assert_eq!(answer.json(), json!({ "id": 1, "trace": 0 }));
}
