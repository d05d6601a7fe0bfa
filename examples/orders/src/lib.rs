//! An orders service on SQLite. Start reading at [`contract`](mod@contract).

mod commands;
pub mod contract;
mod database;
mod shop;
mod totals;

use std::time::Duration;

use netscript_service::ServiceBuilder;
use netscript_service::auth::Authenticator;
use netscript_service::commands::SqliteStore;
use netscript_service::commands::relay::Relay;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit};

use contract::OrdersContract;
pub use database::open_database;
use shop::Shop;

/// How many calls one client address may make in a minute.
pub const CALLS_PER_MINUTE: u64 = 600;

/// The whole service: await it to listen, or build it to answer requests in memory.
pub fn service(
    store: SqliteStore,
    customers: impl Authenticator,
) -> Result<ServiceBuilder, BoxError> {
    let router = OrdersContract::router(Arc::new(Shop::new(&store)));
    let relay =
        Relay::builder(store.clone()).with_subscription(totals::consumer(store.clone())).build()?;

    let auth = AuthPolicy::guarded(customers).public_docs();
    let quota = RateLimit::new(CALLS_PER_MINUTE, Duration::from_secs(60), MemoryStore::new())
        .procedures(["v1.orders"]);

    Ok(define_service(router, ServiceOptions::new("orders", auth).openapi(about()))
        .with_rpc_options(RpcOptions::new().websocket())
        .with_mcp()
        .with_rate_limit(quota)
        .with_database(store.pool().clone())
        .with_relay(relay))
}

/// The heading of the OpenAPI document and of the docs page.
pub fn about() -> OpenApiOptions {
    OpenApiOptions::new()
        .title("Orders API")
        .description("Place, cancel and watch orders. Send your token as a bearer token.")
}
