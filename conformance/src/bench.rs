//! The benchmark's service: an ordinary program with every stage on.

use std::io::{BufWriter, stdout};
use std::sync::Mutex;
use std::time::Duration;

use netscript_service::auth::StaticCredentials;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit};
use netscript_service::{Cors, ServiceBuilder};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[schemars(length(min = 1, max = 32))]
    sku: String,
    #[schemars(range(min = 1, max = 1000))]
    quantity: u32,
    #[schemars(range(max = 10_000_000))]
    unit_cents: u32,
}

#[derive(Deserialize, JsonSchema)]
struct NewOrder {
    #[schemars(length(min = 1, max = 100))]
    customer: String,
    #[schemars(length(min = 1, max = 100))]
    lines: Vec<Line>,
}

#[derive(Deserialize, JsonSchema)]
struct Import {
    #[schemars(length(max = 1000))]
    orders: Vec<NewOrder>,
}

#[derive(Deserialize, JsonSchema)]
struct OrderId {
    #[schemars(range(max = 999))]
    id: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    #[schemars(range(min = 1, max = 1000))]
    limit: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Order {
    id: usize,
    customer: String,
    status: &'static str,
    total_cents: u64,
    lines: Vec<Line>,
}

#[derive(Serialize, JsonSchema)]
struct Imported {
    count: usize,
}

#[contract(path = "orders")]
trait Orders {
    #[procedure(get = "/orders/{id}", scopes = ["orders:read"])]
    async fn get(&self, cx: Context, input: OrderId) -> Result<Order, Error>;

    #[procedure(get = "/orders", scopes = ["orders:read"])]
    async fn list(&self, cx: Context, input: Page) -> Result<Vec<Order>, Error>;

    #[procedure(post = "/orders", scopes = ["orders:write"])]
    async fn create(&self, cx: Context, input: NewOrder) -> Result<Order, Error>;

    #[procedure(scopes = ["orders:write"])]
    async fn import(&self, cx: Context, input: Import) -> Result<Imported, Error>;
}

struct Shop {
    orders: Vec<Order>,
}

impl Shop {
    fn stocked() -> Self {
        let line = |n: u32| Line { sku: format!("SKU-{n:04}"), quantity: n + 1, unit_cents: 1250 };
        let order =
            |id| NewOrder { customer: format!("Customer {id}"), lines: (0..3).map(line).collect() };
        Self { orders: (0..1000).map(|id| priced(id, order(id))).collect() }
    }
}

fn priced(id: usize, NewOrder { customer, lines }: NewOrder) -> Order {
    let total_cents =
        lines.iter().map(|line| u64::from(line.quantity) * u64::from(line.unit_cents)).sum();
    Order { id, customer, status: "open", total_cents, lines }
}

impl Orders for Shop {
    async fn get(&self, _: Context, input: OrderId) -> Result<Order, Error> {
        Ok(self.orders[input.id].clone())
    }

    async fn list(&self, _: Context, input: Page) -> Result<Vec<Order>, Error> {
        Ok(self.orders[..input.limit].to_vec())
    }

    async fn create(&self, _: Context, input: NewOrder) -> Result<Order, Error> {
        Ok(priced(1000, input))
    }

    async fn import(&self, _: Context, input: Import) -> Result<Imported, Error> {
        Ok(Imported { count: input.orders.len() })
    }
}

pub(crate) fn contract() -> Contract {
    OrdersContract::contract()
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let router = OrdersContract::router(Arc::new(Shop::stocked()));
    let client = Principal::new("bench").with_scopes(["orders:read", "orders:write"]);
    let auth = AuthPolicy::guarded(StaticCredentials::new([("bench-token", client)]))
        .authorizer(ContractAuthorizer::new(router.contract())?);
    let options = ServiceOptions::new("bench", auth)
        .cors(Cors::new().origins(["https://app.example"]))
        .rpc(RpcOptions::new().websocket());
    let quota =
        RateLimit::new(1_000_000_000, Duration::from_secs(1), MemoryStore::new()).routes(["/*"]);
    Ok(define_service(router, options).with_rate_limit(quota).with_body_limit(1 << 20))
}

/// The same service with the subscriber that the Rust peers use, in place of our own log output.
pub(crate) fn under_a_stock_subscriber() -> Result<ServiceBuilder, BoxError> {
    let writer = Mutex::new(BufWriter::with_capacity(64 << 10, stdout()));
    tracing_subscriber::fmt().json().with_span_list(false).with_writer(writer).try_init()?;
    service()
}
