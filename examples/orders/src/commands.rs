//! The writes. Each commits its row, its audit record, its event and its receipt together.

use std::convert::Infallible;

use netscript_service::commands::*;
use netscript_service::sqlx::SqliteConnection;

use crate::contract::{CancelError, NewOrder, Order, OrderCancelled, OrderId, OrderPlaced, Status};
use crate::database;

pub(crate) struct PlaceOrder;

impl Command for PlaceOrder {
    const DEFINITION: Definition =
        Definition::new("orders.place", 1, Audit::Required, Outbox::Required);
    type Input = NewOrder;
    type Output = Order;
    type Error = Infallible;

    // Two customers may happen to send the same idempotency key.
    fn scope(&self, _: &NewOrder, customer: &Actor) -> String {
        customer.subject().to_owned()
    }
}

impl Handle<SqliteStore> for PlaceOrder {
    async fn handle(
        &self,
        tx: &mut SqliteConnection,
        execution: &mut Execution,
        input: NewOrder,
    ) -> Result<Order, CommandError> {
        let customer = execution.envelope().actor().subject().to_owned();
        let order = database::insert(tx, &customer, &input).await?;
        execution.audit(AuditRecord::new("place", "order", order.id))?;
        execution.emit(&OrderPlaced { customer, order: order.clone() })?;
        Ok(order)
    }
}

pub(crate) struct CancelOrder;

impl Command for CancelOrder {
    const DEFINITION: Definition =
        Definition::new("orders.cancel", 1, Audit::Required, Outbox::Required);
    type Input = OrderId;
    type Output = Order;
    type Error = CancelError;

    fn scope(&self, _: &OrderId, customer: &Actor) -> String {
        customer.subject().to_owned()
    }
}

impl Handle<SqliteStore> for CancelOrder {
    async fn handle(
        &self,
        tx: &mut SqliteConnection,
        execution: &mut Execution,
        input: OrderId,
    ) -> Result<Order, CommandError<CancelError>> {
        let customer = execution.envelope().actor().subject().to_owned();
        let Some(order) = database::find(&mut *tx, &customer, input.id).await? else {
            return Err(CommandError::Handler(CancelError::OrderNotFound(input)));
        };
        if order.status == Status::Cancelled {
            return Err(CommandError::Handler(CancelError::AlreadyCancelled(input)));
        }
        let order = database::cancel(tx, &customer, order.id).await?;
        execution.audit(AuditRecord::new("cancel", "order", order.id))?;
        execution.emit(&OrderCancelled { customer, order: order.clone() })?;
        Ok(order)
    }
}
