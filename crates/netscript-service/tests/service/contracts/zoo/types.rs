use std::collections::{BTreeMap, HashMap};
use std::net::Ipv6Addr;
use std::num::NonZeroU16;
use std::time::Duration;

use netscript_service::prelude::*;
use rust_decimal::Decimal;
use serde_json::json;

use super::holds;

const AT: &str = "2030-01-01T00:00:00.000Z";
const UUID: &str = "67e55044-10b1-426f-9247-bb680e5fe0c8";

#[tokio::test]
async fn scalars_and_the_types_of_other_crates() {
    holds::<Option<i32>>(json!([-7, null])).await;
    holds::<u64>(json!([7, 9_007_199_254_740_991_u64])).await;
    holds::<(bool, f64, char)>(json!([[true, 0.1, "é"]])).await;
    holds::<[NonZeroU16; 2]>(json!([[1, 2]])).await;
    holds::<Vec<Date>>(json!([[AT, AT]])).await;
    holds::<BigInt>(json!(["-170141183460469231731687303715884105728"])).await;
    holds::<serde_json::Number>(json!([7, 0.5])).await;
    holds::<Decimal>(json!(["12345678901234567.890"])).await;
    holds::<bigdecimal::BigDecimal>(json!(["0.123456789012345678901234567890123"])).await;
    holds::<HashMap<uuid::Uuid, url::Url>>(json!([{ UUID: "https://a.example/?b=c" }])).await;
    holds::<(chrono::NaiveDate, Ipv6Addr)>(json!([["2030-01-31", "::1"]])).await;
    holds::<Duration>(json!([{ "secs": 1, "nanos": 2 }])).await;
}

with_both_derives! {
    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Stars(u8);

    #[derive(Serialize, Deserialize, EitherSchema)]
    #[serde(transparent)]
    struct Name {
        text: String,
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    #[serde(rename_all = "camelCase")]
    struct Review {
        #[schemars(range(min = 1, max = 5))]
        star_count: Stars,
        #[schemars(length(max = 3))]
        author: Name,
        #[serde(default, skip_serializing_if = "Patch::is_absent")]
        note: Patch<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        by_day: Option<BTreeMap<u16, i64>>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replies: Vec<Review>,
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Internal<T> {
        Boxed { content: T },
        Priced { amount: Decimal, at: Date },
        Empty,
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    #[serde(tag = "t", content = "c", deny_unknown_fields)]
    enum Adjacent<T> {
        One(T),
        Pair(u8, bool),
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    enum External<T> {
        /// Documented.
        Unit,
        One(T),
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    #[serde(untagged)]
    enum Untagged<T> {
        Count(u8),
        Many(Vec<bool>),
        Boxed { content: T },
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Flattened<T> {
        id: u8,
        #[serde(flatten)]
        inner: T,
    }

    #[tokio::test]
    async fn a_struct_in_each_of_serdes_containers() {
        let reply = json!({ "starCount": 1, "author": "b", "note": null });
        let plain = json!({ "starCount": 5, "author": "é", "note": "7", "byDay": { "20000": -1 } });
        let nested = json!({ "starCount": 2, "author": "a", "replies": [reply] });
        let priced = json!({ "kind": "priced", "amount": "0.10", "at": AT });
        let boxed = json!({ "kind": "boxed", "content": plain });
        let with_id = |value: &serde_json::Value| {
            let mut value = value.clone();
            value["id"] = 1.into();
            value
        };

        holds::<Review>(json!([plain, nested])).await;
        holds::<Vec<Internal<Review>>>(json!([[boxed, priced, { "kind": "empty" }]])).await;
        holds::<Adjacent<Review>>(json!([{ "t": "One", "c": plain }, { "t": "Pair", "c": [1, true] }])).await;
        holds::<External<Review>>(json!(["Unit", { "One": plain }])).await;
        holds::<Untagged<Review>>(json!([3, [true], { "content": plain }])).await;
        holds::<Flattened<Review>>(json!([with_id(&plain), with_id(&nested)])).await;
        holds::<Flattened<Internal<Review>>>(json!([with_id(&boxed), with_id(&priced)])).await;
        holds::<Flattened<Option<Internal<Review>>>>(json!([with_id(&boxed), { "id": 1 }])).await;
        holds::<Flattened<BTreeMap<String, Stars>>>(json!([{ "id": 1, "a": 2, "b": 3 }])).await;
    }
}

#[tokio::test]
async fn what_only_the_preludes_derive_publishes() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Window {
        from: Date,
        to: Date,
        step: Option<u8>,
    }
    let weights = json!({ "a": 1, "b": 2 });
    let within = json!({ "weights": weights, "from": AT, "to": AT, "step": 1 });
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Search {
        #[schemars(length(min = 2), inner(range(max = 5)))]
        weights: BTreeMap<String, u8>,
        #[serde(flatten)]
        window: Option<Window>,
    }
    holds::<Search>(json!([within, { "weights": weights }])).await;
}
