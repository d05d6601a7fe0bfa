//! The `forms` profile: one input with each kind of constraint, whose issues are held to Zod's.

use std::collections::BTreeMap;

use netscript_service::ServiceBuilder;
use netscript_service::prelude::*;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Signup {
    #[schemars(length(min = 2, max = 5))]
    name: String,
    #[schemars(length(equal = 2), regex(pattern = "^[A-Z]+$"))]
    country: String,
    #[schemars(email, extend("x-message" = { "email": "Check the address" }))]
    email: String,
    #[schemars(url)]
    site: Option<String>,
    #[schemars(range(min = 18, max = 120))]
    age: u8,
    #[schemars(range(max = 2.5), extend("exclusiveMinimum" = 0, "multipleOf" = 0.5))]
    rate: f64,
    terms: bool,
    born: Date,
    #[schemars(range(min = 1))]
    account: BigInt,
    plan: Plan,
    #[schemars(length(min = 1, max = 2), inner(length(min = 1)))]
    tags: Vec<String>,
    point: (u8, u8),
    labels: BTreeMap<String, bool>,
    address: Address,
    pay: Pay,
    reference: Reference,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Plan {
    Free,
    Paid,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Address {
    #[schemars(length(min = 1), extend("x-message" = "Enter a city"))]
    city: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "lowercase")]
enum Pay {
    Card { last4: String },
    Cash,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Reference {
    Number(f64),
    Text(String),
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let router = Router::new().procedure(Procedure::<Signup>::new("signup"), async |_, input| {
        match input.name.as_str() {
            "root" => Err(Error::invalid([Issue::new("is taken").at("name")])),
            _ => Ok(()),
        }
    });
    Ok(define_service(router, ServiceOptions::new("forms", AuthPolicy::public("A test fixture"))))
}
