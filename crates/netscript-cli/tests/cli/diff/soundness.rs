//! Holds `diff` to a real validator, for every pair out of a list of types.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::*;

types! {
    struct Small(#[schemars(range(min = 1, max = 9))] u8);
    struct Short(#[schemars(length(min = 1, max = 2))] String);
    enum Word { A, Long }
    struct Has<T> { a: T }
    #[serde(tag = "a")]
    enum Tagged { A, Long { b: u8 } }
    #[serde(untagged)]
    enum Nested { One(u8), Many(Vec<Nested>) }
}

/// A procedure with the given name that takes one type.
type Taker = fn(String) -> Contract;

macro_rules! takers {
    ($($type:ty),*) => {
        [$((stringify!($type), (|name| Contract::new().procedure(Procedure::<$type, ()>::new(name))) as Taker)),*]
    };
}

#[test]
fn an_input_passes_only_if_what_was_valid_stays_valid() {
    #[rustfmt::skip]
    let takers = takers![
        bool, u8, i8, u64, i64, f64, Small, Option<Small>, String, Short, Word, Option<Word>, Value,
        Vec<u8>, Vec<Small>, BTreeSet<u8>, [u8; 2], (u8, bool), Nested, Has<u8>, Has<Option<u8>>,
        Has<Word>, Has<String>, Tagged, BTreeMap<String, u8>, BTreeMap<String, Value>, BTreeMap<u8, u8>
    ];
    let samples = json!([
        null, true, 0, 5, 200, -5, 300, 0.5, u64::MAX, "", "A", "Long", "other", "12", [], [5], [0, 0],
        [5, true], [[5]], {}, { "a": 5 }, { "a": null }, { "a": "A" }, { "a": "Long" },
        { "a": "Long", "b": 5 }, { "a": "other" }, { "7": 5 }
    ]);
    let valid = takers.map(|(_, taker)| {
        let mut root = document(&taker("p".into()));
        root["$ref"] = "#/paths/~1p/post/requestBody/content/application~1json/schema".into();
        let validator = jsonschema::validator_for(&root).unwrap();
        // A struct lets pass the keys that it does not know, but its callers do not send them.
        let is_meant = |sample: &Value| {
            let text = root.to_string();
            let mut keys = sample.as_object().into_iter().flatten().map(|(key, _)| key);
            !text.contains("\"a\":") || keys.all(|key| text.contains(&format!("\"{key}\":")))
        };
        let samples =
            samples.as_array().unwrap().iter().filter(|sample| validator.is_valid(sample));
        samples.map(|sample| (sample, is_meant(sample))).collect::<Vec<_>>()
    });

    let pairs = || (0..takers.len()).flat_map(|old| (0..takers.len()).map(move |new| (old, new)));
    let [old, new] = [0, 1].map(|side| {
        let contracts =
            pairs().map(|(old, new)| takers[[old, new][side]].1(format!("p{old}x{new}")));
        document(&contracts.fold(Contract::new(), Contract::merge))
    });
    let report = findings(&old, &new).join("\n");
    let passed: Vec<_> =
        pairs().filter(|(old, new)| !report.contains(&format!(" p{old}x{new}:"))).collect();
    assert!(passed.len() > 2 * takers.len(), "{passed:?}");
    for (old, new) in passed {
        for (sample, _) in valid[old].iter().filter(|(_, is_meant)| *is_meant) {
            let is_valid = valid[new].iter().any(|(other, _)| other == sample);
            assert!(
                is_valid,
                "{} to {} passed, but refuses {sample}",
                takers[old].0, takers[new].0
            );
        }
    }
}
