//! Serde's attributes lose no input.

use std::cell::Cell;
use std::collections::BTreeMap;

use netscript_service::prelude::*;
use serde_json::{Value, json};

use super::ways::{app, components, form, json, refusal};

/// A type whose objection no schema shows.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
pub(super) struct Even(u8);

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        number.is_multiple_of(2).then_some(Self(number)).ok_or("must be even")
    }
}

with_both_derives! {
    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Limited {
        #[serde(alias = "n")]
        #[schemars(range(max = 5))]
        number: Option<u8>,
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Flattened<T> {
        id: Option<u8>,
        #[serde(flatten)]
        inner: T,
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    #[serde(tag = "kind")]
    enum Tagged<T> {
        Only(T),
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct BesideMap {
        #[serde(alias = "n")]
        #[schemars(range(max = 5))]
        number: Option<u8>,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }

    #[tokio::test]
    async fn an_alias_is_honoured_with_its_bounds_or_refused() {
        for n in [3, 9] {
            let body = json!([{ "kind": "Only", "x": 1 }, { "kind": "Only", "x": 1, "n": n }]);
            for answer in [
                json::<Vec<Limited>>(&body).await,
                json::<Vec<Flattened<Limited>>>(&body).await,
                json::<Vec<Tagged<Limited>>>(&body).await,
                json::<Vec<BesideMap>>(&body).await,
            ] {
                match answer.status() {
                    200 => assert_eq!(answer.json()[1]["number"], 3),
                    _ => assert_eq!(answer.issues(), json!([[1, "n"]])),
                }
            }
        }
    }

    #[tokio::test]
    async fn the_keys_of_a_recursive_map_are_probed_without_a_copy_for_each_level() {
        thread_local!(static READS: Cell<usize> = const { Cell::new(0) });
        fn counted<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
            READS.set(READS.get() + 1);
            u8::deserialize(from)
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Tree {
            #[serde(deserialize_with = "counted")]
            id: u8,
            #[serde(flatten)]
            children: BTreeMap<String, Tree>,
        }
        const DEPTH: usize = 20;
        let body = (1..DEPTH).fold(json!({ "id": 1 }), |child, _| json!({ "id": 1, "a": child }));
        assert_eq!(json::<Tree>(&body).await.json(), body);
        assert!(READS.get() <= 5 * DEPTH, "{}", READS.get());
    }

    #[tokio::test]
    async fn other_unknown_keys_are_still_ignored_or_kept() {
        let body = json!({ "kind": "Only", "number": 1, "x": [1] });
        assert_eq!(json::<Tagged<Limited>>(&body).await.json(), json!({ "kind": "Only", "number": 1 }));
        assert_eq!(json::<Flattened<Limited>>(&body).await.json(), json!({ "id": null, "number": 1 }));
        assert_eq!(json::<BesideMap>(&body).await.json(), body);
    }

    #[tokio::test]
    async fn a_broken_flattened_enum_is_not_none() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(tag = "method", rename_all = "lowercase")]
        enum Pay {
            Card { last4: String },
            Split { parts: Even },
            Cash,
        }
        type Order = Flattened<Option<Pay>>;
        for (body, key) in [
            (json!({ "method": "card", "last4": 4242 }), "last4"),
            (json!({ "method": "card" }), "last4"),
            (json!({ "last4": "4242" }), "method"),
            (json!({ "method": "cheque" }), "method"),
            (json!({ "method": "split", "parts": 3 }), "parts"),
        ] {
            assert_eq!(json::<Order>(&body).await.issues()[0], json!([key]), "{body}");
        }
        for body in [json!({ "id": 1 }), json!({ "id": 1, "method": "card", "last4": "4242" })] {
            assert_eq!(json::<Order>(&body).await.json(), body);
        }
    }

    #[tokio::test]
    async fn half_of_a_flattened_struct_is_not_none() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Window {
            from: u8,
            to: Even,
            note: Option<String>,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Search {
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            tags: Vec<u8>,
            #[serde(flatten)]
            window: Option<Window>,
        }
        for body in [
            json!({ "from": 1 }),
            json!({ "to": 2 }),
            json!({ "note": "x" }),
            json!({ "from": 1, "to": 3 }),
        ] {
            let issues = json::<Vec<Search>>(json!([{}, { "from": 1, "to": 2 }, body])).await.issues();
            assert_eq!(issues[0][0], 2, "{body}");
        }
        let valid = json!([{}, { "tags": [1] }, { "from": 1, "to": 2, "note": null }]);
        assert_eq!(json::<Vec<Search>>(&valid).await.json(), valid);
    }

    #[tokio::test]
    async fn an_untagged_variant_cannot_swallow_a_later_one() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(untagged)]
        enum Size {
            Square { v: u8 },
            Oblong { v: u8, w: u8 },
        }
        assert_eq!(json::<Size>(json!({ "v": 1, "w": 2 })).await.issues(), json!([["w"]]));
        assert_eq!(json::<Size>(json!({ "v": 1, "x": 2 })).await.json(), json!({ "v": 1 }));
    }

    #[tokio::test]
    async fn integer_keys_pass_through_serdes_buffer() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Counts<K: Ord> {
            counts: BTreeMap<K, u8>,
        }
        #[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EitherSchema)]
        struct Digits(#[schemars(regex(pattern = r"^\d+$"))] String);

        let body = json!({ "kind": "Only", "counts": { "7": 1 } });
        assert_eq!(json::<Tagged<Counts<u32>>>(&body).await.json(), body);
        assert_eq!(json::<Tagged<Counts<Digits>>>(&body).await.json(), body);
        assert_eq!(form::<Flattened<Counts<i64>>>("counts[-7]=1").await.json()["counts"]["-7"], 1);
        assert_eq!(form::<Flattened<BTreeMap<u32, u8>>>("7=1").await.json()["7"], 1);
        let twice = json::<BTreeMap<u32, u8>>(json!({ "7": 1, "07": 2 })).await;
        assert_eq!(twice.issues(), json!([["07"]]));
    }

    #[tokio::test]
    async fn an_integer_of_128_bits_is_read_or_fails_the_build() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Wide {
            key: uuid::Uuid,
            sums: Vec<Option<u128>>,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(untagged)]
        enum Either {
            Wide(Wide),
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Dated {
            day: chrono::NaiveDate,
            owner: uuid::Uuid,
            #[serde(flatten)]
            wide: Wide,
        }
        for message in [refusal::<Dated>(), refusal::<Vec<Tagged<Wide>>>(), refusal::<Either>()] {
            assert!(message.contains("`sums`") && message.contains("Use `BigInt`"), "{message}");
        }
        let _builds = app::<Wide>();
        assert_eq!(json::<u128>(u128::MAX).await.json(), u128::MAX.to_string());
    }
}

#[tokio::test]
async fn the_preludes_derive_honours_and_publishes_an_alias() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Run {
        #[serde(alias = "dry_run")]
        dry_run: bool,
    }
    assert_eq!(form::<Run>("dry_run=true").await.json(), json!({ "dryRun": true }));
    assert_eq!(json::<Run>(json!({ "dry_run": true })).await.json(), json!({ "dryRun": true }));
    assert_eq!(form::<Run>("dryRun=false&dry_run=true").await.issues(), json!([["dry_run"]]));
    let published = &components::<Run>()["RunInput"]["properties"]["dryRun"];
    assert_eq!(published["x-netscript-aliases"], json!(["dry_run"]));
}

#[tokio::test]
async fn an_unknown_tag_is_the_other_variant() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "type")]
    enum Hook {
        #[serde(alias = "paid")]
        Paid { cents: u8 },
        #[serde(other)]
        Unknown,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    enum Level {
        Low,
        #[serde(other)]
        Unknown,
    }
    let unknown = json::<Hook>(json!({ "type": "Refunded", "cents": "x" })).await;
    assert_eq!(unknown.json(), json!({ "type": "Unknown" }));
    assert_eq!(json::<Hook>(json!({ "type": "Paid" })).await.issues(), json!([["cents"]]));
    assert_eq!(json::<Hook>(json!({ "type": "paid", "cents": 1 })).await.status(), 400);
    assert_eq!(json::<Vec<Level>>(json!(["Low", "x"])).await.json(), json!(["Low", "Unknown"]));
}

#[test]
fn the_preludes_derive_takes_what_schemars_does() {
    #[derive(Default, Serialize, Deserialize, JsonSchema)]
    #[serde(default, bound(deserialize = "T: Default + Deserialize<'de>"))]
    #[schemars(rename = "Of{T}", bound = "T: JsonSchema + Default", crate = "schemars")]
    struct Odd<'a, T, const N: usize> {
        #[schemars(length(min = "N"), description = "Some, text")]
        r#type: std::borrow::Cow<'a, str>,
        #[serde(default = "Odd::<u8, 1>::seven")]
        seven: u8,
        #[serde(skip_serializing_if = "Option::is_none")]
        next: Option<Box<Self>>,
        #[cfg(any())]
        gone: u8,
        #[validate(range(max = 3, message = "no"))]
        checked: u8,
        value: T,
    }
    impl<T, const N: usize> Odd<'_, T, N> {
        fn seven() -> u8 {
            7
        }
    }
    let fields = &components::<Odd<'static, bool, 2>>()["OfbooleanInput"]["properties"];
    let stated = [("type", "minLength"), ("seven", "default"), ("checked", "maximum")];
    assert_eq!(stated.map(|(field, keyword)| &fields[field][keyword]), [2, 7, 3]);
}
