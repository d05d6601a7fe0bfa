use std::collections::{BTreeMap, BTreeSet};

use netscript_service::prelude::*;

use super::echo;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    at: Date,
    children: Vec<Tree>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Nested {
    Leaf(bool),
    List(Vec<Nested>),
    Map(BTreeMap<String, Nested>),
}

/// One of its own alternatives.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Circular {
    End(u8),
    Again(Box<Circular>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Page<T> {
    items: Vec<T>,
    total: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Empty {}

#[derive(Serialize, Deserialize, JsonSchema)]
enum External {
    /// Nothing at all.
    Unit,
    Newtype(Date),
    Tuple(u8, String),
    Struct {
        big: BigInt,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    Unit,
    Newtype(Point),
    Hollow(Empty),
    Counts(Counts),
    Struct { next: Option<Box<Internal>> },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    Tuple(u8, Date),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "pay")]
enum Payment {
    Card { last4: String },
    Cash,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Flat {
    #[serde(flatten)]
    point: Point,
    #[serde(flatten)]
    step: Adjacent,
    #[serde(flatten)]
    payment: Option<Payment>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Open {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Counts {
    total: u8,
    #[serde(flatten)]
    each: BTreeMap<String, u8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Bag {
    set: BTreeSet<String>,
    map: BTreeMap<u8, Date>,
}

/// Differs by direction only through the type that it holds.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Bags {
    bags: Vec<Bag>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Defaults {
    #[serde(default)]
    count: u8,
    #[serde(default, skip_serializing_if = "Patch::is_absent")]
    note: Patch<String>,
}

pub(crate) fn router() -> Router {
    type Tuples = (u8, [bool; 2], Option<(Date,)>);
    Router::new()
        .merge(echo::<Tree>(Procedure::new("tree")))
        .merge(echo::<Nested>(Procedure::new("nested")))
        .merge(echo::<(Page<Point>, Page<String>)>(Procedure::new("pages")))
        .merge(echo::<Vec<External>>(Procedure::new("external")))
        .merge(echo::<Vec<Internal>>(Procedure::new("internal")))
        .merge(echo::<Vec<Adjacent>>(Procedure::new("adjacent")))
        .merge(echo::<Flat>(Procedure::new("flat")))
        .merge(echo::<Open>(Procedure::new("open")))
        .merge(echo::<Tuples>(Procedure::new("tuples")))
        .merge(echo::<Bags>(Procedure::new("bags")))
        .merge(echo::<Defaults>(Procedure::new("defaults")))
        .merge(echo::<Option<u8>>(Procedure::new("maybe")))
        .procedure(Procedure::<(), Circular>::new("circular").tool(), async |_, ()| {
            Ok(Circular::Again(Circular::End(1).into()))
        })
        .procedure(Procedure::<(), Events<u8>>::new("silent"), async |_, ()| {
            Ok(Events::generate(async |_| Ok(())))
        })
}
