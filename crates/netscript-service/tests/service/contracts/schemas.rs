//! What the OpenAPI document says about Rust types.

use netscript_service::prelude::*;
use netscript_service::{Input, Output};
use serde_json::{Value, json};

fn schemas_of<I: Input, O: Output>() -> Value {
    let contract = Contract::new().procedure(Procedure::<I, O>::new("call"));
    contract.openapi(&OpenApiOptions::new()).unwrap()["components"]["schemas"].clone()
}

fn target<'a>(schemas: &'a Value, reference: &Value) -> &'a Value {
    &schemas[reference["$ref"].as_str().unwrap().rsplit('/').next().unwrap()]
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Page<T> {
    items: Vec<T>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Item {
    children: Vec<Item>,
}

mod other {
    #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    pub(super) struct Item {
        pub(super) flag: bool,
    }
}

#[test]
fn recursive_generic_and_same_named_types_stay_apart() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Both {
        ours: Page<Item>,
        theirs: Page<other::Item>,
    }
    // The output meets the two `Item`s in the other order than the input.
    let schemas = schemas_of::<Both, (Page<other::Item>, Page<Item>)>();
    let item_in = |field: &str| {
        let page = target(&schemas, &schemas["Both"]["properties"][field]);
        target(&schemas, &page["properties"]["items"]["items"])
    };
    let ours = item_in("ours");
    assert_eq!(target(&schemas, &ours["properties"]["children"]["items"]), ours);
    assert_eq!(item_in("theirs")["required"], json!(["flag"]));
}

#[test]
fn a_type_has_an_input_twin_only_if_it_reads_differently() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Note {
        #[serde(skip_serializing_if = "Option::is_none")]
        skipped: Option<String>,
        nullable: Option<String>,
        item: Item,
    }
    let schemas = schemas_of::<Note, Note>();
    assert_eq!(schemas["Note"]["required"], json!(["nullable", "item"]));
    assert_eq!(schemas["Note"]["properties"]["skipped"]["type"], "string");
    assert_eq!(schemas["NoteInput"]["required"], json!(["item"]));
    assert!(schemas["Item"].is_object() && schemas["ItemInput"].is_null());
}

#[test]
fn integers_state_the_bounds_of_their_type() {
    #[derive(Serialize, JsonSchema)]
    struct Numbers {
        small: i32,
        wide: u64,
        #[schemars(range(max = 10))]
        bounded: u64,
    }
    let properties = &schemas_of::<(), Numbers>()["Numbers"]["properties"];
    assert_eq!(
        (&properties["small"]["minimum"], &properties["small"]["maximum"]),
        (&json!(i32::MIN), &json!(i32::MAX))
    );
    assert_eq!(properties["wide"]["type"], json!(["integer", "string"]));
    assert_eq!(properties["bounded"]["type"], "integer");
}

#[test]
fn a_query_that_is_a_union_documents_every_tag() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "by")]
    enum Search {
        Name,
        Age,
    }
    let contract = Contract::new().procedure(Procedure::<Search>::new("find").get("/find"));
    let document = contract.openapi(&OpenApiOptions::new()).unwrap();
    let tags = &document["paths"]["/find"]["get"]["parameters"][0]["schema"]["enum"];
    assert_eq!(tags, &json!(["Name", "Age"]));
}
