//! The text of the TypeScript module. The interop tests compile it and call through it.

use netscript_service::prelude::*;

#[test]
fn a_module_reads_as_if_written_by_hand() {
    /// A parcel on its way.
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Parcel {
        id: u64,
        /// When it arrived.
        at: Option<Date>,
        #[serde(default)]
        fragile: bool,
    }

    #[derive(ProcedureError)]
    enum Lost {
        /// Nobody has seen it.
        #[procedure_error(status = 404, message = "Lost")]
        ParcelLost { id: u8 },
    }

    let follow = Procedure::<Parcel, Events<Parcel, Option<String>>, Lost>::new("parcels.follow")
        .get("/parcels/{id}")
        .summary("Follow a parcel")
        .access(Access::required().with_scopes(["read"]))
        .deprecated();
    assert_eq!(Contract::new().procedure(follow).typescript().unwrap(), include_str!("parcels.ts"));
}

#[test]
fn an_empty_contract_is_a_module_too() {
    let module = Contract::new().typescript().unwrap();
    assert!(module.ends_with("export const contract = {};\n") && !module.contains("import"));
}

#[test]
fn a_mistake_in_the_contract_is_an_error() {
    let contract = Contract::new().procedure(Procedure::<(), ()>::new("get").get("/{id}"));
    assert!(contract.typescript().unwrap_err().to_string().contains("procedure `get`"));
}

#[test]
fn procedures_share_the_types_that_they_use() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Node {
        children: Vec<Node>,
    }

    let procedures = (0..1000).map(|n| Procedure::<Node, Node>::new(format!("r{}.p{n}", n % 10)));
    let module = procedures.fold(Contract::new(), Contract::procedure).typescript().unwrap();
    assert_eq!(module.matches(".input(type<Node>())").count(), 1000);
    assert_eq!(module.matches("children").count(), 1);
    assert_eq!(module.matches("r7: {").count(), 1);
}
