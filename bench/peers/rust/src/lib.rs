//! The orders workload that every Rust peer serves. `conformance/src/bench.rs` is ours.

use std::io::{BufWriter, stdout};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::{LazyLock, Mutex};

use garde::Validate;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub const ORIGIN: &str = "https://app.example";
pub const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone, Serialize, Deserialize, Validate)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    #[garde(length(chars, min = 1, max = 32))]
    pub sku: String,
    #[garde(range(min = 1, max = 1000))]
    pub quantity: u32,
    #[garde(range(max = 10_000_000))]
    pub unit_cents: u32,
}

#[derive(Deserialize, Validate)]
pub struct NewOrder {
    #[garde(length(chars, min = 1, max = 100))]
    pub customer: String,
    #[garde(length(min = 1, max = 100), dive)]
    pub lines: Vec<Line>,
}

#[derive(Deserialize, Validate)]
pub struct Import {
    #[garde(length(max = 1000), dive)]
    pub orders: Vec<NewOrder>,
}

#[derive(Deserialize, Validate)]
pub struct OrderId {
    #[garde(range(max = 999))]
    pub id: usize,
}

#[derive(Deserialize, Validate)]
pub struct Page {
    #[garde(range(min = 1, max = 1000))]
    pub limit: usize,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub id: usize,
    pub customer: String,
    pub status: &'static str,
    pub total_cents: u64,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct Imported {
    pub count: usize,
}

/// The oRPC body, in both directions.
#[derive(Serialize, Deserialize)]
pub struct Envelope<T> {
    pub json: T,
}

#[derive(Clone, Copy)]
pub struct Principal {
    pub scopes: &'static [&'static str],
}

static ORDERS: LazyLock<Vec<Order>> = LazyLock::new(|| {
    let line = |n: u32| Line { sku: format!("SKU-{n:04}"), quantity: n + 1, unit_cents: 1250 };
    let order =
        |id| NewOrder { customer: format!("Customer {id}"), lines: (0..3).map(line).collect() };
    (0..1000).map(|id| priced(id, order(id))).collect()
});

static QUOTA: LazyLock<DefaultKeyedRateLimiter<IpAddr>> = LazyLock::new(|| {
    RateLimiter::keyed(Quota::per_second(NonZeroU32::new(1_000_000_000).unwrap()))
});

fn priced(id: usize, NewOrder { customer, lines }: NewOrder) -> Order {
    let total_cents =
        lines.iter().map(|line| u64::from(line.quantity) * u64::from(line.unit_cents)).sum();
    Order { id, customer, status: "open", total_cents, lines }
}

pub fn get(input: OrderId) -> Order {
    ORDERS[input.id].clone()
}

pub fn list(page: Page) -> Vec<Order> {
    ORDERS[..page.limit].to_vec()
}

pub fn create(order: NewOrder) -> Order {
    priced(1000, order)
}

pub fn import(batch: Import) -> Imported {
    Imported { count: batch.orders.len() }
}

pub fn authenticate(authorization: Option<&[u8]>) -> Option<Principal> {
    (authorization? == b"Bearer bench-token")
        .then_some(Principal { scopes: &["orders:read", "orders:write"] })
}

pub fn within_quota(client: IpAddr) -> bool {
    QUOTA.check_key(&client).is_ok()
}

pub fn port() -> u16 {
    std::env::var("PORT").expect("PORT is set").parse().expect("PORT is a port number")
}

/// JSON logs through a buffer, the cheapest stock way to keep one line per request.
pub fn log_to_stdout() {
    let writer = Mutex::new(BufWriter::with_capacity(64 << 10, stdout()));
    tracing_subscriber::fmt().json().with_span_list(false).with_writer(writer).init();
}
