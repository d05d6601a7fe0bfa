//! The two decoding paths agree with each other and with the published schema.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use futures_util::FutureExt;
use http::{Extensions, HeaderMap, HeaderValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Endpoint;
use crate::contract::Call;
use crate::json::Node;
use crate::wire::decode::{Target, checked, direct};
use crate::wire::{Payload, Protocol, RawInput};
use crate::{BigInt, Date, OpenApiOptions, Patch, Procedure, Router};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Everything {
    #[serde(alias = "n")]
    #[schemars(range(min = 1, max = 5))]
    number: Option<u8>,
    #[schemars(length(min = 2, max = 3))]
    text: String,
    #[serde(flatten)]
    flat: Flat,
    moded: Moded,
    #[schemars(length(max = 2))]
    internal: Vec<Internal>,
    external: External,
    adjacent: Option<Adjacent>,
    untagged: Vec<Untagged>,
    tuple: (bool, f64),
    by_number: BTreeMap<u8, Choice>,
    set: BTreeSet<i8>,
    #[serde(default, skip_serializing_if = "Patch::is_absent")]
    patch: Patch<Closed>,
    tree: Tree,
    #[serde(default)]
    any: Value,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Flat {
    #[serde(alias = "s")]
    #[schemars(regex(pattern = "^[a-z]+$"))]
    slug: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Moded {
    flag: bool,
    #[serde(flatten)]
    mode: Mode,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "mode")]
enum Mode {
    Fast {
        #[schemars(range(max = 9))]
        speed: u32,
    },
    Slow,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    A {
        at: Date,
        big: BigInt,
    },
    B {
        #[serde(alias = "n")]
        #[schemars(range(max = 5))]
        number: Option<i16>,
    },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum External {
    Unit,
    One(#[schemars(range(max = 5))] u8),
    Two(u8, Choice),
    Named { at: Date },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    A(Vec<Date>),
    B,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Untagged {
    Small(u8),
    Large(i32),
    Text(#[schemars(length(max = 3))] String),
    Object { speed: bool },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum Choice {
    /// Documented, which makes the schema a union of constants.
    A,
    B,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Closed {
    speed: Option<u8>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Tree {
    at: Option<Date>,
    children: Vec<Tree>,
}

const AT: &str = "2030-01-01T00:00:00.000Z";

fn valid() -> Value {
    json!({
        "number": 3, "text": "né", "slug": "abc",
        "moded": { "flag": true, "mode": "Fast", "speed": 2 },
        "internal": [{ "kind": "A", "at": AT, "big": "7" }, { "kind": "B", "number": 1 }],
        "external": { "Two": [1, "A"] }, "adjacent": { "t": "A", "c": [AT, AT] },
        "untagged": [1, 300, "x", { "speed": true }], "tuple": [true, 0.1],
        "by_number": { "1": "A", "2": "B" }, "set": [1, 2], "patch": { "speed": 1 },
        "any": [{ "a": -0.5, "b": [10, "é", null] }, -10],
        "tree": { "at": AT, "children": [{ "children": [] }, { "at": AT, "children": [] }] },
    })
}

fn mutate(value: &mut Value, rng: &mut Rng) {
    let pool = json!([
        null, true, 0, 1, 3, 6, 300, -1, 1.5, 3.0, 1e12, "", "A", "B", "Unit", "Slow", "abc", "🦀🦀🦀",
        "abcd", "3", "true", AT, [], {}, [1, 1], [true, 2], { "One": 6 }, { "One": 1 },
        { "Named": { "at": AT } }, { "kind": "B" }, { "t": "B" }, { "children": [] },
    ]);
    let any = |rng: &mut Rng| rng.choice(pool.as_array().unwrap()).unwrap().clone();
    let keys = ["n", "s", "speed", "kind", "number", "One", "7", "x"];
    match (value, rng.u8(..8)) {
        (Value::Object(entries), 0) => {
            drop(entries.insert(rng.choice(keys).unwrap().into(), any(rng)))
        }
        (Value::Object(entries), step @ 1..7) if !entries.is_empty() => {
            let key = entries.keys().nth(rng.usize(..entries.len())).unwrap().clone();
            if step == 1 {
                drop(entries.swap_remove(&key))
            } else {
                mutate(&mut entries[&key], rng)
            }
        }
        (Value::Array(items), 0) => items.push(any(rng)),
        (Value::Array(items), 1..7) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            mutate(&mut items[index], rng);
        }
        (value, _) => *value = any(rng),
    }
}

fn mutants(seed: u64) -> impl Iterator<Item = Value> {
    let mut rng = Rng::with_seed(seed);
    (0..3000).map(move |_| {
        let mut value = valid();
        (0..rng.u8(1..3)).for_each(|_| mutate(&mut value, &mut rng));
        value
    })
}

/// The valid text with a character put in, taken out or replaced.
fn typos(seed: u64) -> impl Iterator<Item = String> {
    let (mut rng, text) = (Rng::with_seed(seed), valid().to_string());
    (0..6000).map(move |_| {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.ceil_char_boundary((start + rng.usize(..2)).min(text.len()));
        let pieces =
            ["", " ", "\n", "\u{1}", ",", ":", "\"", "\\", "0", "-", ".", "e", "}", "]", "{", "["];
        [&text[..start], rng.choice(pieces).unwrap(), &text[end..]].concat()
    })
}

fn router() -> Router {
    Router::new()
        .procedure(Procedure::<Everything, Everything>::new("echo"), async |_, input| Ok(input))
}

fn endpoint() -> Arc<Endpoint> {
    Endpoint::prepare(&router(), "test").unwrap().remove(0)
}

/// The response's JSON, or the error with its issues.
fn call(endpoint: &Arc<Endpoint>, protocol: Protocol, body: String) -> Result<Value, String> {
    let call = Call {
        procedure: Arc::clone(endpoint.procedure()),
        headers: HeaderMap::new(),
        request_id: HeaderValue::from_static("test"),
        principal: None,
        peer: None,
        trace_context: false,
        span_headers: || None,
    };
    // A tag that has a name in place of its number shows a caller on oRPC 2.
    let sent = serde_json::from_str::<Value>(&body).unwrap_or_default();
    let has_named_tag = sent["meta"].as_array().into_iter().flatten().any(|tag| tag[0].is_string());
    let input = RawInput::new(protocol, "/echo".parse().unwrap(), 0, Some(body.into()));
    match endpoint
        .call(call, Extensions::new(), input)
        .now_or_never()
        .unwrap()
        .0
        .map(|r| r.into_body())
    {
        Ok(Payload::Value(json)) => Ok(serde_json::from_slice(&json).unwrap()),
        Ok(other) => panic!("the output is no {other:?}"),
        Err(error) => {
            assert!(error.status() == 400 || (error.status() == 426 && has_named_tag), "{error:?}");
            Err(format!("{error:?}"))
        }
    }
}

#[test]
fn the_fast_path_accepts_only_what_the_full_check_does() {
    let endpoint = endpoint();
    let mut accepted = 0;
    let texts = mutants(1).map(|value| value.to_string()).chain(typos(4));
    for (json, coerce) in texts.zip([true, false].into_iter().cycle()) {
        let target = Target {
            shapes: &endpoint.format.shapes,
            shape: endpoint.format.input.unwrap(),
            coerce,
        };
        let Some(fast) = direct::<Everything>(target, &json, &[], &[]) else { continue };
        let full = checked::<Everything>(target, &Node::parse(&json).unwrap(), json.len());
        assert_eq!(format!("{fast:?}"), format!("{:?}", full.expect(&json)), "{json}");
        accepted += 1;
    }
    assert!(accepted > 100, "the fast path took only {accepted} inputs");
}

#[test]
fn the_published_schema_is_the_validator() {
    let mut document = router().contract().openapi(&OpenApiOptions::new()).unwrap();
    let body = &document["paths"]["/echo"]["post"]["requestBody"]["content"]["application/json"];
    document["$ref"] = body["schema"]["$ref"].clone();
    let schema =
        jsonschema::draft202012::options().should_validate_formats(true).build(&document).unwrap();

    let (endpoint, mut verdicts) = (endpoint(), [0, 0]);
    for value in mutants(2) {
        let answer = call(&endpoint, Protocol::Rpc, json!({ "json": value }).to_string());
        // These types derive schemars' own schema, which does not show their aliases.
        let is_alias = |error: &String| {
            let names = |alias| error.contains(&format!("String({alias:?})]"));
            error.contains("not the published name") && (names("n") || names("s"))
        };
        let is_valid = schema.is_valid(&value) && !answer.as_ref().is_err_and(is_alias);
        assert_eq!(answer.is_ok(), is_valid, "{value}: {answer:?}");
        // Through an alias, a value could have reached a field without meeting its bounds.
        assert!(answer.as_ref().ok().is_none_or(|echo| schema.is_valid(&echo["json"])), "{value}");
        verdicts[usize::from(answer.is_ok())] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 200), "{verdicts:?}");
}

#[test]
fn tags_count_the_same_on_both_paths() {
    let (endpoint, mut rng) = (endpoint(), Rng::with_seed(3));
    let envelope = call(&endpoint, Protocol::Rpc, json!({ "json": valid() }).to_string()).unwrap();
    let text = envelope.to_string();
    let (json, meta) = text[r#"{"json":"#.len()..text.len() - 1].split_once(r#","meta":"#).unwrap();
    let Node::List(tags) = Node::parse(meta).unwrap() else { panic!("{meta}") };
    let target = Target {
        shapes: &endpoint.format.shapes,
        shape: endpoint.format.input.unwrap(),
        coerce: false,
    };
    assert!(direct::<Everything>(target, json, &[], &tags).is_some(), "{text}");

    for _ in 0..2000 {
        let mut mutant = envelope.clone();
        mutate(&mut mutant[rng.choice(["json", "meta"]).unwrap()], &mut rng);
        // The fast path looks only at an envelope that starts as clients write it.
        let (usual, spaced) = (mutant.to_string(), format!(" {mutant}"));
        let [usual, spaced] = [usual, spaced].map(|body| call(&endpoint, Protocol::Rpc, body).ok());
        assert_eq!(usual, spaced, "{mutant}");
    }
}
