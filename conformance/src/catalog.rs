//! A port of the Zod contract in `interop/lib/catalog.mjs`. It is only described, never served.

#![expect(dead_code, reason = "nothing implements the contract")]

use std::collections::{BTreeMap, BTreeSet};

use netscript_service::prelude::*;
use serde_json::Value;

const MAX_SAFE: i64 = (1 << 53) - 1;

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    #[default]
    Draft,
    Listed,
    Retired,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Price {
    Fixed {
        #[schemars(range(max = 1_000_000))]
        cents: u32,
    },
    Auction {
        ends_at: Date,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Code {
    Text(String),
    Flag(bool),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Id {
    #[schemars(extend("format" = "uuid"))]
    id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Name {
    #[schemars(length(min = 1, max = 80))]
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Fields {
    #[serde(flatten)]
    name: Name,
    #[schemars(regex(pattern = r"^[A-Z]{3}-\d+$"))]
    sku: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(email)]
    contact: Option<String>,
    #[schemars(url)]
    page: Option<String>,
    #[schemars(range(min = -MAX_SAFE, max = MAX_SAFE))]
    stock: i64,
    rank: i32,
    #[schemars(extend("exclusiveMinimum" = 0))]
    weight: f64,
    note: Option<String>,
    #[serde(default)]
    status: Status,
    #[serde(default)]
    #[schemars(length(max = 5))]
    tags: Vec<String>,
    price: Price,
    labels: BTreeMap<String, String>,
    counts: BTreeMap<Status, f64>,
    size: (f64, f64),
    serial: BigInt,
    code: Code,
    #[serde(default)]
    extra: Value,
    #[schemars(extend("format" = "date-time"))]
    seen: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Product {
    #[serde(flatten)]
    id: Id,
    #[serde(flatten)]
    fields: Fields,
    created_at: Date,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    #[serde(default = "twenty")]
    #[schemars(range(min = 1, max = 100))]
    limit: u8,
    status: Option<Status>,
    since: Option<Date>,
    tags: Option<Vec<String>>,
    weight: Option<Weight>,
    colors: Option<BTreeSet<String>>,
    filter: Filter,
    sort: Option<Vec<Sort>>,
}

const fn twenty() -> u8 {
    20
}

#[derive(Deserialize, JsonSchema)]
struct Weight {
    min: f64,
    max: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Sort {
    field: String,
    #[serde(default)]
    descending: bool,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    items: Vec<Product>,
    next: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Rename {
    params: Id,
    headers: Conditions,
    body: Name,
}

#[derive(Deserialize, JsonSchema)]
struct Conditions {
    #[serde(rename = "if-match")]
    if_match: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Renamed {
    headers: Version,
    body: Id,
}

#[derive(Serialize, JsonSchema)]
struct Version {
    #[serde(rename = "ETag")]
    etag: String,
}

#[derive(Deserialize, JsonSchema)]
struct Removal {
    #[serde(flatten)]
    id: Id,
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Photo {
    #[serde(flatten)]
    id: Id,
    photo: File,
    caption: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Category {
    name: String,
    children: Vec<Category>,
    rule: Rule,
    settings: Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Rule {
    Always,
    Tagged { tag: String },
    All { of: Vec<Rule> },
}

#[derive(ProcedureError)]
enum Missing {
    NotFound(Id),
}

#[derive(ProcedureError)]
enum Refused {
    #[procedure_error(status = 409)]
    SkuTaken,
    Forbidden,
}

#[contract(path = "products")]
trait Products {
    #[procedure(get = "/products", auth = none)]
    async fn list(&self, cx: Context, input: Query) -> Result<Listing, Error>;

    #[procedure(get = "/products/{id}", auth = optional)]
    async fn get(&self, cx: Context, input: Id) -> Result<Product, Error<Missing>>;

    #[procedure(post = "/products", status = 201, scopes = ["catalog:write"])]
    async fn create(&self, cx: Context, input: Fields) -> Result<Product, Error<Refused>>;

    #[procedure(patch = "/products/{id}", scopes = ["catalog:write"], detailed_input, detailed_output)]
    async fn rename(&self, cx: Context, input: Rename) -> Result<Renamed, Error>;

    #[procedure(delete = "/products/{id}", status = 204, scopes = ["catalog:write"], roles = ["admin"])]
    async fn remove(&self, cx: Context, input: Removal) -> Result<(), Error<Missing>>;

    #[procedure(get = "/changes")]
    async fn watch(&self, cx: Context) -> Result<Events<Id>, Error>;
}

#[contract(path = "photos")]
trait Photos {
    #[procedure(post = "/products/{id}/photos")]
    async fn add(&self, cx: Context, input: Photo) -> Result<Id, Error>;

    #[procedure(put = "/photos")]
    async fn raw(&self, cx: Context, input: File) -> Result<File, Error>;
}

#[contract]
trait Root {
    #[procedure(audience = internal)]
    async fn reindex(&self, cx: Context) -> Result<(), Error>;

    async fn arrange(&self, cx: Context, input: Category) -> Result<Category, Error>;

    async fn refresh(&self, cx: Context) -> Result<(), Error>;

    async fn ping(&self, cx: Context) -> Result<String, Error>;
}

pub(crate) fn contract() -> Contract {
    ProductsContract::contract().merge(PhotosContract::contract()).merge(RootContract::contract())
}
