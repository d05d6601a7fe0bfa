//! Seeded mutations of valid values, of many types and by every way in. The published document,
//! read by another validator, is the judge.

mod types;

use fastrand::Rng;
use jsonschema::Validator;
use netscript_service::prelude::*;
use netscript_service::{Input, ServiceApp};
use serde_json::{Value, json};

use super::ways::{FORM, leaves, multipart, url_encoded};
use crate::support::{Answer, get, post, public, send};

const MUTANTS: usize = 40;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Holder<T> {
    value: T,
}

#[derive(Deserialize, JsonSchema)]
struct Detailed<T> {
    headers: Holder<T>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Rpc,
    Json,
    Query,
    JsonInQuery,
    Form,
    Multipart,
    Header,
}

struct Cage {
    app: ServiceApp,
    input: Validator,
    output: Validator,
}

/// `valid` lists values as they come back.
async fn holds<T: Input + Serialize>(valid: Value) {
    let router = Router::new()
        .procedure(Procedure::<Holder<T>, Holder<T>>::new("echo"), async |_, it| Ok(it))
        .procedure(Procedure::<Holder<T>, Holder<T>>::new("get").get("/get"), async |_, it| Ok(it))
        .procedure(
            Procedure::<Detailed<T>, Holder<T>>::new("headers").detailed_input(),
            async |_, it| Ok(it.headers),
        );
    let document = router.contract().openapi(&OpenApiOptions::new()).unwrap();
    let operation = &document["paths"]["/echo"]["post"];
    let [input, output] = [&operation["requestBody"], &operation["responses"]["200"]].map(|body| {
        let schema = &body["content"]["application/json"]["schema"];
        let schema = json!({ "allOf": [schema], "components": document["components"] });
        jsonschema::draft202012::options().should_validate_formats(true).build(&schema).unwrap()
    });
    Cage { app: public(router).build().unwrap(), input, output }.try_out(&valid).await;
}

impl Cage {
    async fn try_out(&self, valid: &Value) {
        let (valid, mut rng) = (valid.as_array().unwrap(), Rng::with_seed(11));
        for value in valid {
            assert_eq!(self.check(value).await, Some(value.clone()));
        }
        let mut refused = 0;
        for _ in 0..MUTANTS {
            let mut value = rng.choice(valid).unwrap().clone();
            mutate(&mut value, &mut rng);
            refused += usize::from(self.check(&value).await.is_none());
        }
        assert!(refused > 0, "no mutant of {valid:?} was invalid");
    }

    /// Sends `value` by every way that can spell it, and gives what RPC sent back.
    async fn check(&self, value: &Value) -> Option<Value> {
        use Way::{Form, Header, Json, JsonInQuery, Multipart, Query, Rpc};
        let is_valid = self.input.is_valid(&json!({ "value": value }));
        let mut by_rpc = None;
        for way in [Rpc, Json, Query, JsonInQuery, Form, Multipart, Header] {
            let Some(answer) = self.send(way, value).await else { continue };
            let case = format!("{value} by {way:?}: {}", answer.text());
            let mut body = answer.json();
            let body = if way == Rpc { body["json"].take() } else { body };
            if answer.status() != 200 {
                assert_eq!(
                    body["data"]["issues"][0]["path"].as_array().map(Vec::is_empty),
                    Some(false),
                    "{case}"
                );
                assert!(!is_valid, "a valid value is refused: {case}");
                continue;
            }
            assert!(is_valid || way != Rpc, "an invalid value is accepted: {case}");
            // What REST has converted must be valid once it is converted.
            assert!(self.output.is_valid(&body) && self.input.is_valid(&body), "{case}");
            let kept = leaves("", &body["value"]);
            for (key, text) in leaves("", value) {
                // One bare value is a list of one, and `3` and `3.0` are one number.
                let is_it = |(own_key, own): &(String, String)| {
                    own_key.starts_with(&key) && own.trim_end_matches(".0") == text
                };
                assert!(kept.iter().any(is_it), "{key} is changed or dropped: {case}");
            }
            by_rpc = by_rpc.or_else(|| (way == Rpc).then(|| body["value"].clone()));
        }
        by_rpc
    }

    async fn send(&self, way: Way, value: &Value) -> Option<Answer> {
        let (app, entries) = (&self.app, leaves("value", value));
        let has_objects = value.is_object() || value[0].is_object();
        let is_spelt = is_spelt_by_brackets(value);
        Some(match way {
            Way::Rpc => post(app, "/api/rpc/echo", json!({ "json": { "value": value } })).await,
            Way::Json => post(app, "/api/echo", json!({ "value": value })).await,
            Way::JsonInQuery if has_objects => {
                let entries = [("value".into(), value.to_string())];
                let answer = get(app, &format!("/api/get?{}", url_encoded(&entries))).await;
                // For a type that takes text, this is that text.
                Some(answer).filter(|it| !it.text().contains(&json!(entries[0].1).to_string()))?
            }
            Way::Query if is_spelt => {
                get(app, &format!("/api/get?{}", url_encoded(&entries))).await
            }
            Way::Form if is_spelt => send(app, "POST /api/echo", FORM, url_encoded(&entries)).await,
            Way::Multipart if is_spelt => {
                let parts = entries.iter().map(|(key, text)| (format!("\"{key}\""), text));
                multipart(app, &parts.collect::<Vec<_>>()).await
            }
            Way::Header if is_spelt && entries.len() == 1 && entries[0].0 == "value" => {
                send(app, "POST /api/headers", &[("Value", &entries[0].1)], "").await
            }
            _ => return None,
        })
    }
}

fn is_spelt_by_brackets(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(is_spelt_by_brackets),
        Value::Object(entries) => !entries.is_empty() && entries.values().all(is_spelt_by_brackets),
        scalar => !scalar.is_null(),
    }
}

/// Replaces or removes one part of `value`.
fn mutate(value: &mut Value, rng: &mut Rng) {
    let pool = json!([null, true, 0, 4, 6, 300, -1, 1.5, 5e9 as u64, "a", "a b", "abcdef", [], {}]);
    match (value, rng.u8(..6)) {
        (Value::Object(entries), step @ 1..) if !entries.is_empty() => {
            let key = entries.keys().nth(rng.usize(..entries.len())).unwrap().clone();
            match step {
                1 => drop(entries.shift_remove(&key)),
                _ => mutate(&mut entries[&key], rng),
            }
        }
        (Value::Array(items), 1..) if !items.is_empty() => {
            let at = rng.usize(..items.len());
            mutate(&mut items[at], rng);
        }
        (value, _) => *value = rng.choice(pool.as_array().unwrap()).unwrap().clone(),
    }
}
