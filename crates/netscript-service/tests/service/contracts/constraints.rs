//! A constraint is enforced and published, or the build fails.

use std::collections::BTreeMap;

use netscript_service::prelude::*;
use rust_decimal::Decimal;
use serde_json::json;

use super::ways::{components, form, json, refusal};

with_both_derives! {
    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Stars(u8);

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Name(String);

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Names(Vec<Name>);

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Few(#[schemars(range(max = 3))] Stars);

    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Review {
        #[schemars(range(max = 5))]
        stars: Option<Stars>,
        #[schemars(range(min = 2))]
        few: Option<Few>,
        other_few: Option<Few>,
        unbounded: Option<Stars>,
        #[schemars(length(max = 3), regex(pattern = "^[a-z]+$"))]
        name: Option<Name>,
        #[schemars(length(max = 2), inner(length(min = 2)))]
        names: Option<Names>,
        replies: Option<Vec<Review>>,
        verdict: Option<Verdict>,
    }

    #[derive(Serialize, Deserialize, EitherSchema)]
    enum Verdict {
        Rated(#[schemars(range(min = 1))] Stars),
    }

    #[tokio::test]
    async fn a_constraint_on_a_newtype_counts_for_that_field_alone() {
        for (body, path) in [
            (json!({ "stars": 6 }), json!(["stars"])),
            (json!({ "few": 1 }), json!(["few"])),
            (json!({ "few": 4 }), json!(["few"])),
            (json!({ "other_few": 4 }), json!(["other_few"])),
            (json!({ "name": "abcd" }), json!(["name"])),
            (json!({ "name": "A" }), json!(["name"])),
            (json!({ "names": ["ab", "ab", "ab"] }), json!(["names"])),
            (json!({ "names": ["a"] }), json!(["names", 0])),
            (json!({ "replies": [{ "stars": 6 }] }), json!(["replies", 0, "stars"])),
            (json!({ "verdict": { "Rated": 0 } }), json!(["verdict", "Rated"])),
        ] {
            assert_eq!(json::<Review>(&body).await.issues(), json!([path]), "{body}");
        }
        let valid = json!({ "stars": 5, "other_few": 1, "unbounded": 9, "names": ["ABCD"] });
        assert_eq!(json::<Review>(valid).await.status(), 200);
        assert_eq!(components::<Review>()["ReviewInput"]["properties"]["stars"]["maximum"], 5);
    }

    #[tokio::test]
    async fn a_decimal_is_exact_and_within_its_bounds() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Price {
            #[schemars(range(min = 0, max = 1e20))]
            amount: Decimal,
        }
        let exact = "12345678901234567.89";
        assert_eq!(form::<Price>(&format!("amount={exact}")).await.json()["amount"], exact);
        for (sent, kept) in
            [("9007199254740993", "9007199254740993"), (exact, exact), ("1.50", "1.50"), ("1e-7", "0.0000001")]
        {
            assert_eq!(json::<Price>(format!(r#"{{"amount":{sent}}}"#)).await.json()["amount"], kept);
        }
        let (long, over) = (format!("0.{}", "1".repeat(29)), "100000000000000000000.01");
        for refused in ["-5", "-0.0000000000000000000001", over, &long, "1e999", "1_0", "."] {
            let answer = json::<Price>(json!({ "amount": refused })).await;
            assert_eq!(answer.issues(), json!([["amount"]]), "{refused}");
        }
        assert_eq!(json::<bigdecimal::BigDecimal>(&long).await.json(), long);
    }

    #[tokio::test]
    async fn formats_and_patterns_are_explained_in_words() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Contact {
            #[schemars(email)]
            email: String,
            #[schemars(regex(pattern = r"\S"))]
            name: String,
            #[schemars(ip)]
            host: String,
        }
        let answer = form::<Contact>("email=x&name=+&host=x").await.json();
        let messages = [0, 1, 2].map(|at| &answer["data"]["issues"][at]["message"]);
        assert_eq!(messages, ["must be an email address", "must not be blank", "must be an IP address"]);
    }

    #[test]
    fn a_format_on_a_list_is_refused() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Mail {
            #[schemars(email)]
            to: Vec<String>,
        }
        assert!(refusal::<Mail>().contains("`inner(...)` for the items"));
    }
}

#[tokio::test]
async fn constraints_reach_maps_big_ints_and_enums() {
    const MOST: usize = 1;
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Id {
        Number(u8),
        Text(String),
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Input {
        #[schemars(length(max = MOST), inner(range(max = 5)))]
        labels: Option<BTreeMap<String, u8>>,
        #[schemars(inner(contains(pattern = "a.")))]
        numbered: Option<BTreeMap<u8, String>>,
        #[schemars(range(min = -1))]
        big: Option<BigInt>,
        #[schemars(length(equal = 2), range(min = 3))]
        id: Option<Id>,
    }
    for (body, path) in [
        (json!({ "labels": { "a": 1, "b": 2 } }), json!(["labels"])),
        (json!({ "labels": { "a": 6 } }), json!(["labels", "a"])),
        (json!({ "numbered": { "1": "ab" } }), json!(["numbered", "1"])),
        (json!({ "big": "-2" }), json!(["big"])),
        (json!({ "id": 2 }), json!(["id"])),
        (json!({ "id": "abc" }), json!(["id"])),
    ] {
        assert_eq!(json::<Input>(&body).await.issues(), json!([path]), "{body}");
    }
    let valid =
        json!({ "labels": { "a": 5 }, "numbered": { "1": "a.b" }, "big": "-1", "id": "ab" });
    assert_eq!(json::<Input>(&valid).await.json(), valid);
    let published = components::<Input>();
    assert_eq!(published["Input"]["properties"]["labels"]["maxProperties"], 1);
    assert!(!published.to_string().contains("x-netscript"), "{published}");
}

#[tokio::test]
async fn the_constraints_of_a_key_type_count() {
    #[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
    struct Code(#[schemars(length(max = 2))] String);
    #[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
    struct Id(#[schemars(range(min = 1))] u32);
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Maps {
        nested: Option<Vec<BTreeMap<Code, BTreeMap<Id, bool>>>>,
        by_uuid: Option<BTreeMap<uuid::Uuid, bool>>,
    }
    for (body, path) in [
        (json!({ "nested": [{ "abc": {} }] }), json!(["nested", 0, "abc"])),
        (json!({ "nested": [{ "ab": { "0": true } }] }), json!(["nested", 0, "ab", "0"])),
    ] {
        assert_eq!(json::<Maps>(&body).await.issues(), json!([path]), "{body}");
    }
    let valid = json!({ "nested": [{ "ab": { "1": true } }], "by_uuid": {} });
    assert_eq!(json::<Maps>(&valid).await.json(), valid);
    assert_eq!(
        components::<Maps>()["Maps"]["properties"]["by_uuid"]["propertyNames"]["format"],
        "uuid"
    );
}

#[test]
fn a_constraint_that_cannot_apply_fails_the_build() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Text(#[schemars(range(max = 5))] String);
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Count {
        #[schemars(length(max = 5))]
        n: u64,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Flat {
        #[serde(flatten)]
        #[schemars(length(max = 5))]
        rest: BTreeMap<String, u8>,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(from = "String")]
    struct Converted(#[schemars(length(max = 5))] String);
    impl From<String> for Converted {
        fn from(text: String) -> Self {
            Self(text)
        }
    }
    for (message, expected) in [
        (refusal::<Text>(), "`Text.0`: the constraint `range` needs a number"),
        (refusal::<Count>(), "`Count.n`: the constraint `length` needs a string"),
        (refusal::<Flat>(), "flattened field `rest`"),
        (refusal::<Converted>(), "Move the constraint"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[tokio::test]
async fn an_author_words_the_issues_of_a_field() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[schemars(extend("x-message" = "Give some stars"))]
    struct Stars(u8);
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Review {
        #[schemars(range(min = 1, max = 5), extend("x-message" = { "too_big": "Five at most" }))]
        own: Option<Stars>,
        typed: Stars,
    }
    for (body, message) in [
        ("typed=1&own=6", "Five at most"),
        ("typed=1&own=0", "must be at least 1"),
        ("typed=x", "Give some stars"),
        ("own=1", "Give some stars"),
    ] {
        assert_eq!(form::<Review>(body).await.json()["data"]["issues"][0]["message"], message);
    }

    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Misspelt(#[schemars(extend("x-message" = { "too_large": "No" }))] u8);
    assert!(refusal::<Misspelt>().contains("too_small too_big"));
}

#[tokio::test]
async fn the_limits_of_validator_and_garde_count_too() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Input {
        #[validate(length(max = 1, message = "one"))]
        labels: Option<BTreeMap<String, u8>>,
        #[garde(range(min = 0))]
        big: Option<BigInt>,
        #[validate(length(max = 1))]
        #[schemars(length(max = 2))]
        name: Option<String>,
    }
    let body = json!({ "labels": { "a": 1, "b": 2 }, "big": "-1", "name": "ab" });
    assert_eq!(json::<Input>(body).await.issues(), json!([["labels"], ["big"]]));
}
