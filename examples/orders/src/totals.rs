//! A consumer: it keeps each customer's totals, after the command has answered.
//!
//! Each event takes effect once, and a customer's come in order, so plain additions are right.

use netscript_service::commands::{Consumer, Execution, SqliteStore};
use netscript_service::prelude::*;
use netscript_service::sqlx::SqliteConnection;

use crate::contract::{OrderCancelled, OrderPlaced};
use crate::database;

pub(crate) fn consumer(store: SqliteStore) -> Consumer<SqliteStore> {
    Consumer::new("totals", store).on(add).on(subtract)
}

async fn add(
    tx: &mut SqliteConnection,
    _: &mut Execution,
    placed: OrderPlaced,
) -> Result<(), BoxError> {
    Ok(database::adjust_totals(tx, &placed.customer, &placed.order, 1).await?)
}

async fn subtract(
    tx: &mut SqliteConnection,
    _: &mut Execution,
    cancelled: OrderCancelled,
) -> Result<(), BoxError> {
    Ok(database::adjust_totals(tx, &cancelled.customer, &cancelled.order, -1).await?)
}
