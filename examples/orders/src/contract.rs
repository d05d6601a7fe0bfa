//! The API. RPC, REST, validation, access rules, OpenAPI and the TypeScript types come from here.

use netscript_service::prelude::*;

/// A customer's orders. Nobody sees those of another.
#[contract(path = "v1.orders", tag = "Orders", events = [OrderPlaced, OrderCancelled])]
pub trait Orders {
    /// List orders
    ///
    /// Newest first, one page at a time.
    #[procedure(get = "/orders", scopes = ["orders:read"], tool)]
    async fn list(&self, cx: Context, input: PageRequest) -> Result<OrderPage, Error>;

    /// Fetch an order
    #[procedure(get = "/orders/{id}", scopes = ["orders:read"], tool)]
    async fn get(&self, cx: Context, input: OrderId) -> Result<Order, Error<GetError>>;

    /// Place an order
    ///
    /// A retry with the same `Idempotency-Key` gets the first answer, and places nothing.
    #[procedure(post = "/orders", status = 201, scopes = ["orders:write"], idempotent, tool)]
    async fn place(&self, cx: Context, input: NewOrder) -> Result<Order, Error>;

    /// Cancel an order
    #[procedure(post = "/orders/{id}/cancel", scopes = ["orders:write"], idempotent, tool)]
    async fn cancel(&self, cx: Context, input: OrderId) -> Result<Order, Error<CancelError>>;

    /// Watch orders
    ///
    /// Sends each order that is placed or cancelled from now on, in order. With the `Last-Event-ID`
    /// of an earlier stream it goes on from there, or fails with `POSITION_EXPIRED`.
    #[procedure(get = "/orders/updates", scopes = ["orders:read"])]
    async fn watch(&self, cx: Context) -> Result<Events<Order>, Error>;

    /// Count open orders
    ///
    /// The numbers follow a moment after each change.
    #[procedure(get = "/orders/totals", scopes = ["orders:read"])]
    async fn totals(&self, cx: Context) -> Result<Totals, Error>;
}

/// A customer has placed an order.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OrderPlaced {
    /// Whose it is.
    pub customer: String,
    /// The new order.
    pub order: Order,
}

impl Topic for OrderPlaced {
    const NAME: &str = "order.placed";

    fn key(&self) -> Option<String> {
        Some(self.customer.clone())
    }
}

/// A customer has cancelled an order.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OrderCancelled {
    /// Whose it is.
    pub customer: String,
    /// The order as it is now.
    pub order: Order,
}

impl Topic for OrderCancelled {
    const NAME: &str = "order.cancelled";

    fn key(&self) -> Option<String> {
        Some(self.customer.clone())
    }
}

/// What a customer has ordered and not cancelled.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    /// How many orders.
    pub orders: i32,
    /// Their quantities together.
    pub items: i32,
}

/// An order for some of one item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    /// The order number.
    #[schemars(example = 1)]
    pub id: u32,
    /// What was ordered.
    #[schemars(example = &"Espresso beans")]
    pub item: String,
    /// How many.
    #[schemars(example = 2)]
    pub quantity: u32,
    /// Where the order stands.
    pub status: Status,
    /// When it was placed.
    pub placed_at: Date,
}

/// Where an order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Accepted.
    Placed,
    /// Withdrawn by the customer. This is final.
    Cancelled,
}

/// An order to place.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewOrder {
    /// What to order.
    #[schemars(length(min = 1, max = 80), regex(pattern = r"\S"), example = &"Espresso beans")]
    pub item: String,
    /// How many.
    #[schemars(range(min = 1, max = 100), example = 2)]
    pub quantity: u32,
}

/// Names one order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OrderId {
    /// The order number.
    #[schemars(range(min = 1))]
    pub id: u32,
}

/// Which orders to list.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PageRequest {
    /// The most orders to give.
    #[schemars(range(min = 1, max = 100))]
    pub limit: u8,
    /// The `nextCursor` of the page before.
    pub cursor: Option<u32>,
}

impl Default for PageRequest {
    fn default() -> Self {
        Self { limit: 20, cursor: None }
    }
}

/// Some orders, and the way to more.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrderPage {
    /// Newest first.
    pub orders: Vec<Order>,
    /// The `cursor` of the next page, or `null` on the last.
    pub next_cursor: Option<u32>,
}

/// Why an order cannot be fetched.
#[derive(Debug, ProcedureError)]
pub enum GetError {
    /// It does not exist, or it is not yours.
    #[procedure_error(status = 404, message = "No such order")]
    OrderNotFound(OrderId),
}

/// Why an order cannot be cancelled.
#[derive(Debug, ProcedureError)]
pub enum CancelError {
    /// It does not exist, or it is not yours.
    #[procedure_error(status = 404, message = "No such order")]
    OrderNotFound(OrderId),
    /// An earlier request cancelled it.
    #[procedure_error(status = 409, message = "The order is already cancelled")]
    AlreadyCancelled(OrderId),
}
