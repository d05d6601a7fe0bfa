use std::collections::BTreeMap;

use netscript_commands::{CanonicalJson, JsonLimits};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::seeded;

fn text(value: impl Serialize) -> Option<String> {
    CanonicalJson::encode(&value).ok().map(CanonicalJson::into_string)
}

#[test]
fn keys_sort_by_utf16_code_unit() {
    let object = json!({ "\u{fb33}": 1, "\u{1f600}": 2, "2": 3, "10": 4 });
    assert_eq!(text(object).unwrap(), "{\"10\":4,\"2\":3,\"\u{1f600}\":2,\"\u{fb33}\":1}");
    assert!(CanonicalJson::parse("{\"\u{fb33}\":1,\"\u{1f600}\":2}").is_err());
}

#[test]
fn only_quotes_backslashes_and_controls_are_escaped() {
    let escaped = text("\"\\\u{8}\t\n\u{c}\r\0\u{1f}/\u{7f}\u{2028}").unwrap();
    assert_eq!(escaped, "\"\\\"\\\\\\b\\t\\n\\f\\r\\u0000\\u001f/\u{7f}\u{2028}\"");
}

#[test]
fn numbers_are_written_as_ecmascript_writes_them() {
    let numbers = [1.0, -0.0, 1e20, 1e21, 1e-6, 1.5e-7, 5e-324, 5_699_815_695_124_825.0 / 4.0];
    let expected = "[1,0,100000000000000000000,1e+21,0.000001,1.5e-7,5e-324,1424953923781206.2]";
    assert_eq!(text(numbers).unwrap(), expected);
    assert_eq!(text(0.1f32).unwrap(), "0.1");
}

#[test]
fn what_would_lose_its_value_is_refused() {
    const SAFE: i64 = (1 << 53) - 1;
    #[derive(Serialize)]
    struct Twice {
        a: u8,
        #[serde(flatten)]
        rest: Value,
    }

    assert_eq!(text([SAFE, -SAFE]).unwrap(), "[9007199254740991,-9007199254740991]");
    let refused = [
        text(SAFE + 1),
        text(-SAFE - 1),
        text(u64::MAX),
        text(i128::MIN),
        text(f64::NAN),
        text(Some(f32::INFINITY)),
        text(Twice { a: 1, rest: json!({ "a": 2 }) }),
        text(BTreeMap::from([([1], 2)])),
        text(json!({ "$serde_json::private::RawValue": "1" })),
    ];
    assert!(refused.iter().all(Option::is_none), "{refused:?}");
}

#[test]
fn every_serde_shape_reads_as_in_serde_json() {
    #[derive(Serialize)]
    enum Shape {
        Unit,
        Newtype(char),
        Tuple(u8, ()),
        Struct { keys: BTreeMap<i8, bool>, raw: Box<serde_json::value::RawValue> },
    }
    let raw = serde_json::value::RawValue::from_string("{ \"b\": 1, \"a\": [] }".into()).unwrap();
    let shapes = [
        Shape::Unit,
        Shape::Newtype('é'),
        Shape::Tuple(1, ()),
        Shape::Struct { keys: [(-1, true)].into(), raw },
    ];
    assert_eq!(text(&shapes).unwrap(), text(serde_json::to_value(&shapes).unwrap()).unwrap());
}

#[test]
fn each_limit_holds_at_its_edge_in_both_directions() {
    let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
    let edges = [
        (nested(64), nested(65)),
        (json!(vec![0; 9_999]), json!(vec![0; 10_000])),
        (json!("a".repeat(1_048_574)), json!("a".repeat(1_048_575))),
    ];
    for (within, beyond) in edges {
        assert!(text(&within).is_some() && CanonicalJson::parse(&within.to_string()).is_ok());
        assert!(text(&beyond).is_none() && CanonicalJson::parse(&beyond.to_string()).is_err());
    }
    assert!(CanonicalJson::parse(&"[".repeat(500_000)).is_err());

    for (value, [depth, items, bytes]) in
        [(json!([[], [0]]), [2, 4, 8]), (json!({ "a": { "[": "\0" } }), [2, 5, 20])]
    {
        let passes = |depth, items, bytes| {
            let limits = JsonLimits::new(depth, items, bytes).unwrap();
            let parsed = CanonicalJson::parse_within(&value.to_string(), limits);
            [CanonicalJson::encode_within(&value, limits).is_ok(), parsed.is_ok()]
        };
        assert_eq!(passes(depth, items, bytes), [true; 2], "{value}");
        assert_eq!(passes(depth - 1, items, bytes), [false; 2], "{value}");
        assert_eq!(passes(depth, items - 1, bytes), [false; 2], "{value}");
        assert_eq!(passes(depth, items, bytes - 1), [false; 2], "{value}");
    }
}

#[test]
fn limits_only_tighten() {
    for (depth, items, bytes) in [(0, 1, 1), (65, 1, 1), (1, 10_001, 1), (1, 1, (1 << 20) + 1)] {
        let error = JsonLimits::new(depth, items, bytes).unwrap_err();
        assert_eq!(
            error.to_string(),
            "[netscript.command.codec] limits may only tighten protocol safeguards"
        );
    }
}

#[test]
fn stored_text_must_be_canonical() {
    let objects = [r#"{"a":1,"a":1}"#, r#"{"b":1,"a":1}"#, r#"{"a": 1}"#];
    let scalars = [
        "",
        "]",
        " 1",
        "1.0",
        "-0",
        "1E+21",
        "1e999",
        "9007199254740993",
        r#""\u0061""#,
        r#""\/""#,
        r#""\ud800""#,
    ];
    for stored in objects.into_iter().chain(scalars) {
        let error = CanonicalJson::parse(stored).unwrap_err();
        assert_eq!(error.to_string(), "[netscript.command.codec] invalid or oversized jcs-v1 data");
    }
}

#[test]
fn of_all_short_texts_exactly_the_canonical_ones_parse() {
    let (mut texts, mut accepted) = (vec![String::new()], 0);
    for _ in 0..4 {
        let longer = |text: &String| {
            r#"[]{}",:\01e. -"#.chars().map(|c| format!("{text}{c}")).collect::<Vec<_>>()
        };
        texts = texts.iter().flat_map(longer).collect();
        for stored in &texts {
            let canonical = serde_json::from_str::<Value>(stored).ok().and_then(text);
            let parsed = CanonicalJson::parse(stored).ok().and_then(|json| text(json.as_value()));
            assert_eq!(parsed, canonical.filter(|text| text == stored), "{stored}");
            accepted += usize::from(parsed.is_some());
        }
    }
    assert!(accepted > 100, "only {accepted} texts were canonical");
}

#[test]
fn stored_numbers_are_doubles_that_fit_either_kind_of_type() {
    let three = CanonicalJson::parse("3").unwrap();
    assert_eq!((three.decode::<u8>().unwrap(), three.decode::<f64>().unwrap()), (3, 3.0));
    for (stored, exponent) in [("9007199254740992", 53), ("295147905179352830000", 68)] {
        let large = CanonicalJson::parse(stored).unwrap();
        assert_eq!(large.decode::<f64>().unwrap(), (1u128 << exponent) as f64);
        assert!(large.decode::<u128>().is_err());
    }
}

#[test]
fn a_type_that_changes_the_stored_value_is_refused() {
    #[derive(Debug, Deserialize, Serialize)]
    struct Lenient {
        #[serde(default)]
        a: u8,
    }
    let problem =
        |stored| CanonicalJson::parse(stored).unwrap().decode::<Lenient>().unwrap_err().to_string();
    assert!(problem(r#"{"a":"1"}"#).ends_with("schema validation failed"));
    for stored in ["{}", r#"{"a":1,"b":2}"#] {
        assert!(problem(stored).ends_with("schema must preserve canonical JSON identity"));
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any_text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 32, 6, |inner| {
        let array = prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from);
        prop_oneof![
            array,
            prop::collection::vec((any_text(), inner), 0..6).prop_map(Value::from_iter)
        ]
    })
}

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_double_reads_back_bit_for_bit(bits in prop::collection::vec(1..f64::INFINITY.to_bits(), 32)) {
        let stored = text(bits.iter().copied().map(f64::from_bits).collect::<Vec<_>>()).unwrap();
        let read: Vec<f64> = CanonicalJson::parse(&stored)?.decode()?;
        prop_assert_eq!(read.into_iter().map(f64::to_bits).collect::<Vec<_>>(), bits);
    }

    #[test]
    fn what_is_encoded_parses_and_decodes_to_the_same(value in any_json()) {
        let encoded = CanonicalJson::encode(&value)?;
        let parsed = CanonicalJson::parse(encoded.as_str())?;
        prop_assert_eq!(&parsed.decode::<Value>()?, encoded.as_value());
    }
}
