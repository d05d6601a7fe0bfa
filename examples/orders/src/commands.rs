//! The writes. Each commits its row, its audit record, its event and its receipt together.

use netscript_service::commands::{AuditRecord, Execution, command};
use netscript_service::prelude::*;
use netscript_service::sqlx::SqliteConnection;

use crate::contract::{CancelError, NewOrder, Order, OrderCancelled, OrderId, OrderPlaced, Status};
use crate::database;

#[command("orders.place")]
pub(crate) async fn place(
    tx: &mut SqliteConnection,
    execution: &mut Execution,
    input: NewOrder,
) -> Result<Order, Error> {
    let customer = execution.actor().subject().to_owned();
    let order = database::insert(tx, &customer, &input).await?;
    execution.audit(AuditRecord::new("place", "order", order.id))?;
    execution.emit(&OrderPlaced { customer, order: order.clone() })?;
    Ok(order)
}

#[command("orders.cancel")]
pub(crate) async fn cancel(
    tx: &mut SqliteConnection,
    execution: &mut Execution,
    input: OrderId,
) -> Result<Order, Error<CancelError>> {
    let customer = execution.actor().subject().to_owned();
    let order = database::find(&mut *tx, &customer, input.id).await?;
    if order.ok_or(CancelError::OrderNotFound(input))?.status == Status::Cancelled {
        return Err(CancelError::AlreadyCancelled(input).into());
    }
    let order = database::cancel(tx, &customer, input.id).await?;
    execution.audit(AuditRecord::new("cancel", "order", order.id))?;
    execution.emit(&OrderCancelled { customer, order: order.clone() })?;
    Ok(order)
}
