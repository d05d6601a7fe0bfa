use super::*;

#[test]
fn a_new_constant_breaks_readers_and_a_lost_one_breaks_writers() {
    types! {
        enum Two { Open, Paid }
        enum Three { /** Comments make a union of it. */ Paid, Open, Lost }
    }
    assert_eq!(input::<Two, Three>(), NOTHING);
    assert_eq!(output::<Three, Two>(), NOTHING);
    assert_eq!(input::<Three, Two>(), ["input no longer accepts \"Lost\""]);
    assert_eq!(output::<Two, Option<Three>>(), ["output can now be \"Lost\" or null"]);
    assert_eq!(input::<Two, String>(), NOTHING);
    assert_eq!(input::<String, Two>(), ["input no longer accepts a string outside a fixed list"]);
}

/// One test for each way in which serde tags an enum.
macro_rules! tagged {
    ($($test:ident: ($($tagging:tt)*) => $path:literal,)*) => {$(
        #[test]
        fn $test() {
            types! {
                #[serde($($tagging)*)]
                enum Old { Circle { size: u8 }, Square { size: u8 } }
                #[serde($($tagging)*)]
                enum More { Star { size: u8 }, Square { size: u8 }, Circle { size: u8 } }
                #[serde($($tagging)*)]
                enum Changed { Square { size: bool }, Circle { size: u8 } }
            }
            assert_eq!(input::<Old, More>(), NOTHING);
            assert_eq!(output::<More, Old>(), NOTHING);
            assert_eq!(input::<More, Old>(), ["input no longer accepts the variant `Star`"]);
            assert_eq!(output::<Old, More>(), ["output can now be the variant `Star`"]);
            assert_eq!(input::<Old, Changed>(), [concat!($path, " no longer accepts an integer")]);
        }
    )*};
}

tagged! {
    externally_tagged: () => "input.Square.size",
    internally_tagged: (tag = "type") => "input(Square).size",
    adjacently_tagged: (tag = "t", content = "c") => "input(Square).c.size",
}

#[test]
fn an_untagged_variant_may_fit_any_other() {
    types! {
        #[serde(untagged)]
        enum Old { Id(u8), Named { name: String }, At { x: u8, y: u8 } }
        #[serde(untagged)]
        enum More { At { x: u8, y: u8 }, Flag(bool), Named { name: String }, Id(u16) }
        #[serde(untagged)]
        enum Changed { Id(u8), Named { name: String }, At { x: u8, y: u8, z: u8 } }
    }
    assert_eq!(input::<Old, More>(), NOTHING);
    assert_eq!(input::<u8, Old>(), NOTHING);
    assert_eq!(input::<Old, Changed>(), ["input.z is new and required"]);
    assert_eq!(output::<u8, Old>(), ["output can now be an object"]);
}

#[test]
fn flattened_fields_and_variants_are_seen() {
    types! {
        struct Id { id: u8 }
        struct Flat<T> { #[serde(flatten)] id: Id, #[serde(flatten)] more: T }
        #[serde(tag = "by")]
        enum Old { Card { number: String }, Cash, Bank(Id) }
        #[serde(tag = "by")]
        enum New { Card { number: String, code: u8 }, Cash, Bank(Id) }
    }
    assert_eq!(input::<Flat<Old>, Flat<New>>(), ["input(Card).code is new and required"]);
    assert_eq!(output::<Flat<Old>, Flat<New>>(), NOTHING);
    assert_eq!(
        output::<Flat<Old>, Old>(),
        ["output(Card).id was removed", "output(Cash).id was removed"]
    );
}

#[test]
fn a_recursive_type_is_reported_once() {
    types! {
        struct Tree<T> { value: T, children: Vec<Tree<T>>, parent: Option<Box<Tree<T>>> }
        struct Unrolled { value: bool, children: Vec<Tree<bool>>, parent: Option<Box<Tree<String>>> }
    }
    assert_eq!(input::<Tree<u8>, Tree<u16>>(), NOTHING);
    assert_eq!(output::<Tree<bool>, Tree<String>>(), ["output.value can now be a string"]);
    let found = output::<Tree<bool>, Unrolled>();
    assert_eq!(found, ["output.parent.value can now be a string"]);
}

#[test]
fn a_fit_that_rested_on_a_failed_guess_does_not_count() {
    types! {
        struct Outer<T> { inner: Box<Inner<T>>, value: T }
        struct Inner<T> { outer: Option<Outer<T>> }
        struct Loose { inner: Value, value: bool }
        #[serde(untagged)]
        enum Either { Changed(Outer<String>), Loose(Loose) }
        struct Old { first: Outer<bool>, second: Inner<bool> }
        struct New { first: Either, second: Inner<String> }
    }
    assert_eq!(input::<Old, New>(), ["input.second.outer.value no longer accepts a boolean"]);
}

#[test]
fn an_enum_may_contain_itself() {
    types! {
        #[serde(untagged)]
        enum Nested<T> { One(T), Many(Vec<Nested<T>>), Same(Box<Nested<T>>) }
    }
    assert_eq!(input::<Nested<u8>, Nested<u16>>(), NOTHING);
    assert_eq!(input::<Nested<bool>, Nested<String>>()[0], "input[] no longer accepts a boolean");
}

#[test]
fn an_earlier_variant_must_not_swallow_a_later_one() {
    types! {
        struct Short { v: u8 }
        struct Long { v: u8, w: u8 }
        struct OtherKind { v: bool }
        struct OtherKey { v: u8, x: u8 }
        #[serde(deny_unknown_fields)]
        struct Strict { v: u8 }
        struct Has<T> { inner: T }
        #[serde(untagged)]
        enum Either<A, B> { First(A), Second(B) }
    }
    let hidden = |path| [format!("input{path} is now hidden by an earlier variant that lacks it")];
    assert_eq!(input::<Long, Either<Short, Long>>(), hidden(".w"));
    assert_eq!(input::<Either<Long, Short>, Either<Short, Long>>(), hidden(".w"));
    assert_eq!(input::<Has<Long>, Either<Has<Short>, Has<Long>>>(), hidden(".inner.w"));
    assert_eq!(input::<Vec<Long>, Vec<Either<Short, Long>>>(), hidden("[].w"));

    assert_eq!(input::<Long, Either<Long, Short>>(), NOTHING);
    assert_eq!(input::<Long, Either<OtherKind, Long>>(), NOTHING);
    assert_eq!(input::<Long, Either<OtherKey, Long>>(), NOTHING);
    assert_eq!(input::<Long, Either<Strict, Long>>(), NOTHING);
    assert_eq!(input::<Either<Short, Long>, Either<Short, Either<bool, Long>>>(), NOTHING);
}
