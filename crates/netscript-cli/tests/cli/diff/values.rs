use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::*;

types! {
    struct Name { name: String }
    /// Other words.
    struct Documented { /** More words. */ name: String }
    struct WithAge { name: String, age: u8 }
    struct MaybeAge { name: String, #[serde(skip_serializing_if = "Option::is_none")] age: Option<u8> }
    #[serde(deny_unknown_fields)]
    struct Strict { name: String }
    struct Pair<T> { first: T, rest: Vec<T> }
}

#[test]
fn names_of_types_and_comments_do_not_matter() {
    assert_eq!(input::<Name, Documented>(), NOTHING);
    assert_eq!(output::<Name, Documented>(), NOTHING);
}

#[test]
fn an_input_may_gain_optional_fields() {
    assert_eq!(input::<Name, MaybeAge>(), NOTHING);
    assert_eq!(input::<WithAge, MaybeAge>(), NOTHING);
    assert_eq!(input::<Name, WithAge>(), ["input.age is new and required"]);
    assert_eq!(
        input::<MaybeAge, WithAge>(),
        ["input.age no longer accepts null", "input.age is now required"]
    );
    assert_eq!(input::<MaybeAge, Name>(), ["input.age was removed"]);
}

#[test]
fn an_output_may_gain_any_field() {
    assert_eq!(output::<Name, WithAge>(), NOTHING);
    assert_eq!(output::<MaybeAge, WithAge>(), NOTHING);
    assert_eq!(output::<WithAge, MaybeAge>(), ["output.age can now be absent"]);
    assert_eq!(output::<WithAge, Name>(), ["output.age was removed"]);
    assert_eq!(output::<MaybeAge, Name>(), ["output.age was removed"]);
}

#[test]
fn refusing_unknown_fields_counts() {
    assert_eq!(input::<Strict, Name>(), NOTHING);
    assert_eq!(input::<Name, Strict>(), ["input now refuses unknown fields"]);
    assert_eq!(
        output::<Strict, WithAge>(),
        ["output.age is new, and callers refuse unknown fields"]
    );
}

#[test]
fn a_type_is_named_wherever_it_is_used() {
    let expected = ["output.first.age was removed", "output.rest[].age was removed"];
    assert_eq!(output::<Pair<WithAge>, Pair<Name>>(), expected);
}

#[test]
fn an_input_may_widen_and_an_output_may_narrow() {
    fn check<Narrow: Input + Output, Wide: Input + Output>(as_input: &[&str], as_output: &[&str]) {
        assert_eq!(input::<Narrow, Wide>(), NOTHING);
        assert_eq!(output::<Wide, Narrow>(), NOTHING);
        assert_eq!(input::<Wide, Narrow>(), as_input);
        assert_eq!(output::<Narrow, Wide>(), as_output);
    }
    check::<u8, u16>(
        &["input had the maximum 65535, and now has 255"],
        &["output had the maximum 255, and now has 65535"],
    );
    check::<Vec<bool>, Vec<Option<bool>>>(
        &["input[] no longer accepts null"],
        &["output[] can now be null"],
    );
    check::<i8, f64>(&["input no longer accepts a number"], &["output can now be a number"]);
    check::<Name, Value>(&["input no longer accepts any value"], &["output can now be any value"]);
    check::<[bool; 2], Vec<bool>>(
        &["input now has the minItems 2", "input now has the maxItems 2"],
        &["output no longer has the minItems 2", "output no longer has the maxItems 2"],
    );
    check::<BTreeSet<bool>, Vec<bool>>(
        &["input now has the uniqueItems true"],
        &["output no longer has the uniqueItems true"],
    );
    check::<BTreeMap<String, bool>, BTreeMap<String, Option<bool>>>(
        &["input.* no longer accepts null"],
        &["output.* can now be null"],
    );
    check::<(bool, bool), (bool, Option<bool>)>(
        &["input[1] no longer accepts null"],
        &["output[1] can now be null"],
    );
}

#[test]
fn constraints_are_named() {
    types! {
        struct Loose {
            #[schemars(length(min = 0, max = 40))] code: String,
            #[schemars(range(min = 0.5))] weight: f64,
            mail: String,
        }
        struct Tight {
            #[schemars(length(min = 1, max = 8), regex(pattern = "^[A-Z]+$"))] code: String,
            #[schemars(extend("exclusiveMinimum" = 0.5))] weight: f64,
            #[schemars(email)] mail: String,
        }
    }
    assert_eq!(input::<Tight, Loose>(), NOTHING);
    assert_eq!(output::<Loose, Tight>(), NOTHING);
    let expected = [
        "input.code now has the minLength 1",
        "input.code had the maxLength 40, and now has 8",
        "input.code now has the pattern \"^[A-Z]+$\"",
        "input.weight had the minimum 0.5, and now has 0.5 (exclusive)",
        "input.mail now has the format \"email\"",
    ];
    assert_eq!(input::<Loose, Tight>(), expected);
}

#[test]
fn wide_integers_are_compared_exactly() {
    types! {
        struct AlmostAll(#[schemars(range(max = u64::MAX - 1))] u64);
        struct Positive(#[schemars(range(min = 1))] i32);
        struct AboveZero(#[schemars(extend("exclusiveMinimum" = 0))] i32);
    }
    assert_eq!(input::<u32, u64>(), NOTHING);
    assert_eq!(input::<AboveZero, Positive>(), NOTHING);
    assert_eq!(input::<u64, AlmostAll>().len(), 1);
    assert!(output::<u32, u64>().contains(&"output can now be a string".into()));
}

#[test]
fn a_native_type_is_not_a_string() {
    assert_eq!(input::<Date, String>(), ["input no longer has the native type \"date\""]);
    assert_eq!(output::<String, BigInt>(), ["output now has the native type \"bigint\""]);
}

#[test]
fn the_keys_of_a_map_count() {
    type Map<K, V> = BTreeMap<K, V>;
    assert_eq!(input::<Map<u8, bool>, Map<String, bool>>(), NOTHING);
    assert_eq!(input::<Map<String, bool>, Map<u8, bool>>(), ["input no longer takes all its keys"]);
    assert_eq!(output::<Map<u8, bool>, Map<u8, String>>(), ["output.* can now be a string"]);
}

#[test]
fn a_patch_is_optional_and_nullable() {
    types! { struct Change { name: String, #[serde(default)] age: Patch<u8> } }
    assert_eq!(input::<MaybeAge, Change>(), NOTHING);
    assert_eq!(input::<Change, WithAge>().len(), 2);
}

#[test]
fn a_default_of_an_input_stays() {
    macro_rules! defaults {
        ($($name:ident: $type:ty = $value:expr;)*) => {$(
            types! { #[serde(default)] struct $name { field: $type } }
            impl Default for $name {
                fn default() -> Self {
                    Self { field: $value }
                }
            }
        )*};
    }
    defaults! {
        Off: bool = false;
        On: bool = true;
        Unlimited: Option<u8> = None;
        Limited: Option<u8> = Some(5);
        Whole: u8 = 1;
        Real: f64 = 1.0;
        Named: Name = Name { name: "a".into() };
        Aged: MaybeAge = MaybeAge { name: "a".into(), age: Some(1) };
        Renamed: Name = Name { name: "b".into() };
        Earlier: Date = Date::from_millis(0).unwrap();
        Now: Date = Date::now();
    }
    let expected = ["input.field had the default false, and now has true"];
    assert_eq!(input::<Off, On>(), expected);
    assert_eq!(breaks(taking::<Off>().get("/a"), taking::<On>().get("/a")), expected);
    assert_eq!(input::<Unlimited, Limited>(), ["input.field had the default null, and now has 5"]);
    assert_eq!(input::<Limited, Unlimited>(), ["input.field had the default 5, and now has null"]);
    assert_eq!(input::<Named, Renamed>().len(), 1);
    assert_eq!(breaks(taking::<Named>().get("/a"), taking::<Renamed>().get("/a")).len(), 1);

    assert_eq!(output::<Off, On>(), NOTHING);
    assert_eq!(input::<Whole, Real>(), NOTHING);
    assert_eq!(input::<Named, Aged>(), NOTHING);
    assert_eq!(input::<Earlier, Now>(), NOTHING);
}

#[test]
fn the_type_of_keys_counts() {
    types! { struct By<K: Ord> { map: BTreeMap<K, bool> } }
    assert_eq!(input::<By<String>, By<Uuid>>(), ["input.map (a key) now has the format \"uuid\""]);
    assert_eq!(input::<By<Uuid>, By<String>>(), NOTHING);
    assert_eq!(
        output::<By<Uuid>, By<String>>(),
        ["output.map (a key) no longer has the format \"uuid\""]
    );

    // The first release wrote the same for both.
    let mut released = document(&Contract::new().procedure(taking::<By<String>>()));
    released.as_object_mut().unwrap().remove("x-netscript-revision");
    assert_eq!(
        findings(&released, &document(&Contract::new().procedure(taking::<By<Uuid>>()))),
        NOTHING
    );
}

#[test]
fn a_union_of_every_kind_is_any_value() {
    types! {
        #[serde(untagged)]
        enum Json<Object> { Null, Flag(bool), Number(f64), Text(String), List(Vec<Value>), Object(Object) }
    }
    assert_eq!(input::<Value, Json<BTreeMap<String, Value>>>(), NOTHING);
    assert_eq!(output::<Json<BTreeMap<String, Value>>, Value>(), NOTHING);
    let expected = ["input no longer accepts any value"];
    assert_eq!(input::<Value, Json<BTreeMap<String, bool>>>(), expected);
    assert_eq!(input::<Value, Json<Name>>(), expected);
}
