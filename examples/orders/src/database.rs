//! The SQL. Every statement names the customer, which is what keeps their orders apart.

use netscript_service::Date;
use netscript_service::commands::SqliteStore;
use netscript_service::sqlx::sqlite::SqliteRow;
use netscript_service::sqlx::{Result, Row, SqliteExecutor, query, query_as};

use crate::contract::{NewOrder, Order, OrderPage, PageRequest, Status, Totals};

/// Opens or creates the database at `url`, such as `sqlite:orders.db` or `sqlite::memory:`.
pub async fn open_database(url: &str) -> Result<SqliteStore> {
    let store = SqliteStore::connect(url).await?;
    store.run_migrations(&sqlx::migrate!()).await?;
    Ok(store)
}

pub(crate) async fn page(
    db: impl SqliteExecutor<'_>,
    customer: &str,
    PageRequest { limit, cursor }: PageRequest,
) -> Result<OrderPage> {
    // One row more than the page holds tells where the next page starts.
    let mut orders =
        query("SELECT * FROM orders WHERE customer = ? AND id <= ? ORDER BY id DESC LIMIT ? + 1")
            .bind(customer)
            .bind(cursor.unwrap_or(u32::MAX))
            .bind(limit)
            .try_map(order)
            .fetch_all(db)
            .await?;
    let next_cursor = orders.get(usize::from(limit)).map(|next| next.id);
    orders.truncate(limit.into());
    Ok(OrderPage { orders, next_cursor })
}

pub(crate) async fn find(
    db: impl SqliteExecutor<'_>,
    customer: &str,
    id: u32,
) -> Result<Option<Order>> {
    query("SELECT * FROM orders WHERE customer = ? AND id = ?")
        .bind(customer)
        .bind(id)
        .try_map(order)
        .fetch_optional(db)
        .await
}

pub(crate) async fn insert(
    db: impl SqliteExecutor<'_>,
    customer: &str,
    new: &NewOrder,
) -> Result<Order> {
    query(
        "INSERT INTO orders (customer, item, quantity, placed_at) VALUES (?, ?, ?, ?) RETURNING *",
    )
    .bind(customer)
    .bind(&new.item)
    .bind(new.quantity)
    .bind(Date::now())
    .try_map(order)
    .fetch_one(db)
    .await
}

pub(crate) async fn cancel(db: impl SqliteExecutor<'_>, customer: &str, id: u32) -> Result<Order> {
    query("UPDATE orders SET cancelled = true WHERE customer = ? AND id = ? RETURNING *")
        .bind(customer)
        .bind(id)
        .try_map(order)
        .fetch_one(db)
        .await
}

pub(crate) async fn totals(db: impl SqliteExecutor<'_>, customer: &str) -> Result<Totals> {
    let row = query_as("SELECT orders, items FROM totals WHERE customer = ?").bind(customer);
    let (orders, items) = row.fetch_optional(db).await?.unwrap_or_default();
    Ok(Totals { orders, items })
}

pub(crate) async fn adjust_totals(
    db: impl SqliteExecutor<'_>,
    customer: &str,
    order: &Order,
    sign: i32,
) -> Result<()> {
    let upsert = "INSERT INTO totals VALUES ($1, $2, $2 * $3)
        ON CONFLICT (customer) DO UPDATE SET orders = orders + $2, items = items + $2 * $3";
    query(upsert).bind(customer).bind(sign).bind(order.quantity).execute(db).await.map(drop)
}

fn order(row: SqliteRow) -> Result<Order> {
    Ok(Order {
        id: row.try_get("id")?,
        item: row.try_get("item")?,
        quantity: row.try_get("quantity")?,
        status: if row.try_get("cancelled")? { Status::Cancelled } else { Status::Placed },
        placed_at: row.try_get("placed_at")?,
    })
}
