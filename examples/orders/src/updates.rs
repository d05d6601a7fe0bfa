//! Live updates: the relay takes each committed event from the outbox to the open streams.
//!
//! Only the streams of this process hear of it. Replicas would share a `NatsSink` instead.

use netscript_service::commands::Signal;
use netscript_service::commands::relay::{Acceptance, Delivery, Sink};
use netscript_service::prelude::*;
use netscript_service::tracing::info;
use tokio::sync::broadcast;

use crate::contract::Order;

/// How many updates a stream may fall behind before it is ended.
const BACKLOG: usize = 1024;

/// The payload of an outbox message.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Update {
    pub(crate) customer: String,
    pub(crate) order: Order,
}

#[derive(Clone)]
pub(crate) struct Updates(broadcast::Sender<Update>);

impl Updates {
    pub(crate) const DESTINATION: &str = "updates";

    pub(crate) fn new() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }

    pub(crate) fn of(&self, customer: String) -> Events<Order> {
        let mut updates = self.0.subscribe();
        Events::generate(async move |events| {
            while let Ok(update) = updates.recv().await {
                if update.customer == customer {
                    events.send(update.order).await;
                }
            }
            Ok(())
        })
    }
}

impl Sink for Updates {
    async fn publish(&self, event: &Delivery, _: &Signal) -> Result<Option<Acceptance>, BoxError> {
        let update: Update = event.payload().decode()?;
        info!(topic = event.topic(), order = update.order.id, "Event relayed");
        // This fails only when nobody is watching.
        let _ = self.0.send(update);
        Ok(None)
    }
}
