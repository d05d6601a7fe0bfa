//! The forms in which the OpenAPI document speaks to generators.

use netscript_service::prelude::*;
use netscript_service::{Access, Input};
use serde_json::{Value, json};

fn document<I, O, E>(procedure: Procedure<I, O, E>) -> Value {
    Contract::new().procedure(procedure).openapi(&OpenApiOptions::new()).unwrap()
}

fn keys(object: &Value) -> String {
    Vec::from_iter(object.as_object().unwrap().keys().map(String::as_str)).join(" ")
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Id {
    id: u8,
}

#[test]
fn a_generic_type_is_named_by_its_arguments() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Page<T>(Vec<T>);
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Pair<A, B>(A, B);
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[schemars(rename = "{T}List")]
    struct List<T>(Vec<T>);

    type Output = (Page<String>, Page<Vec<Id>>, Pair<Page<Id>, bool>, List<Id>, Pair<Id, Id>);
    let document = document(Procedure::<Page<Id>, Output>::new("p"));
    let names = "Id IdList PageOfId PageOfListOfId PageOfString PairOfIdId PairOfPageOfIdBoolean netscript.";
    let found = keys(&document["components"]["schemas"]);
    assert!(found.starts_with(names), "{found}");
}

#[test]
fn an_operation_lists_the_errors_that_its_input_and_access_bring() {
    fn statuses<I: Input>(procedure: Procedure<I>, access: Option<Access>) -> String {
        let document = document(access.into_iter().fold(procedure.post("/p"), Procedure::access));
        keys(&document["paths"]["/p"]["post"]["responses"])
    }
    let plain = || Procedure::<()>::new("p");
    assert_eq!(statuses(Procedure::<Id>::new("p"), None), "200 400 413 429 default");
    for (access, expected) in [
        (Access::anonymous(), "200 429 default"),
        (Access::optional(), "200 401 429 default"),
        (Access::required(), "200 401 429 default"),
        (Access::required().with_roles(["admin"]), "200 401 403 429 default"),
        (Access::internal(), "200 401 403 429 default"),
    ] {
        assert_eq!(statuses(plain(), Some(access)), expected);
    }
}

#[test]
fn a_delete_takes_a_query_unless_that_cannot_hold_its_input() {
    let of_struct = &document(Procedure::<Id>::new("p").delete("/p"))["paths"]["/p"]["delete"];
    assert_eq!(
        (&of_struct["parameters"][0]["in"], &of_struct["requestBody"]),
        (&json!("query"), &Value::Null)
    );
    let of_list = &document(Procedure::<Vec<u8>>::new("p").delete("/p"))["paths"]["/p"]["delete"];
    assert!(of_list["parameters"].is_null() && of_list["requestBody"].is_object());
}

#[test]
fn documented_variants_are_one_enum_with_descriptions() {
    #[derive(Deserialize, JsonSchema)]
    enum State {
        Open,
        /// For good.
        Closed,
    }
    let expected = json!({ "type": "string", "enum": ["Open", "Closed"], "x-enum-descriptions": ["", "For good."] });
    assert_eq!(document(Procedure::<State>::new("p"))["components"]["schemas"]["State"], expected);
}

#[test]
fn one_code_with_two_kinds_of_data_has_two_names() {
    #[derive(ProcedureError)]
    enum Bare {
        NotFound,
    }
    #[derive(ProcedureError)]
    enum WithId {
        NotFound(Id),
    }
    let contract = Contract::new()
        .procedure(Procedure::<(), (), Bare>::new("find"))
        .procedure(Procedure::<(), (), WithId>::new("get"));
    let document = contract.openapi(&OpenApiOptions::new()).unwrap();
    assert!(
        keys(&document["components"]["schemas"])
            .starts_with("FindNotFoundError GetNotFoundError Id ")
    );
}

#[test]
fn a_type_is_kept_wherever_it_is_referred_to() {
    #[derive(Serialize, JsonSchema)]
    enum Kind {
        Plain,
    }
    #[derive(Serialize, JsonSchema)]
    struct Headers {
        schema: Kind,
    }
    #[derive(Serialize, JsonSchema)]
    struct Answer {
        headers: Headers,
    }
    let in_a_header = document(Procedure::<(), Answer>::new("p").detailed_output());
    assert_eq!(in_a_header["components"]["schemas"]["Kind"]["enum"], json!([Kind::Plain]));

    #[derive(Serialize, JsonSchema)]
    #[schemars(extend("dependentSchemas" = { "a": generator.subschema_for::<Id>() }))]
    struct Dependent {
        a: bool,
    }
    let in_a_keyword = document(Procedure::<(), Dependent>::new("p"));
    assert_eq!(keys(&in_a_keyword["components"]["schemas"]["Id"]["properties"]), "id");
}
