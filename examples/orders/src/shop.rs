//! The handlers. Each gets a caller who has the declared scopes, and input that is valid.

use netscript_service::commands::{ExecuteCommand, Executor, Feed, SqliteStore};
use netscript_service::prelude::*;
use netscript_service::sqlx::SqlitePool;

use crate::commands::{CancelCommand, PlaceCommand};
use crate::contract::*;
use crate::database;

pub(crate) struct Shop {
    pool: SqlitePool,
    executor: Executor<SqliteStore>,
    updates: Feed<Order>,
}

impl Shop {
    pub(crate) fn new(store: &SqliteStore) -> Self {
        let updates = Feed::new(store.clone())
            .on(|placed: OrderPlaced| placed.order)
            .on(|cancelled: OrderCancelled| cancelled.order);
        Self { pool: store.pool().clone(), executor: Executor::new(store.clone()), updates }
    }
}

impl Orders for Shop {
    async fn list(&self, cx: Context, input: PageRequest) -> Result<OrderPage, Error> {
        Ok(database::page(&self.pool, cx.principal()?.subject(), input).await?)
    }

    async fn get(&self, cx: Context, input: OrderId) -> Result<Order, Error<GetError>> {
        let order = database::find(&self.pool, cx.principal()?.subject(), input.id).await?;
        Ok(order.ok_or(GetError::OrderNotFound(input))?)
    }

    async fn place(&self, cx: Context, input: NewOrder) -> Result<Order, Error> {
        Ok(cx.execute(&self.executor, &PlaceCommand, input).await?)
    }

    async fn cancel(&self, cx: Context, input: OrderId) -> Result<Order, Error<CancelError>> {
        Ok(cx.execute(&self.executor, &CancelCommand, input).await?)
    }

    async fn watch(&self, cx: Context) -> Result<Events<Order>, Error> {
        // The events' key is the customer, so this is what keeps their streams apart.
        self.updates.watch(&cx, cx.principal()?.subject()).await
    }

    async fn totals(&self, cx: Context) -> Result<Totals, Error> {
        Ok(database::totals(&self.pool, cx.principal()?.subject()).await?)
    }
}
