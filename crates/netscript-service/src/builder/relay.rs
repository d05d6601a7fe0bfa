//! A relay that runs for as long as its service.

use super::ServiceBuilder;
use crate::commands::relay::{OutboxStore, Relay};

impl ServiceBuilder {
    /// Starts `relay` with the service, and stops it once the last request has finished.
    ///
    /// It takes its place among the hooks, so add those that prepare or close its store first.
    pub fn with_relay<S: OutboxStore>(self, relay: Relay<S>) -> Self {
        let starting = relay.clone();
        self.on_startup(async move || {
            starting.start();
            Ok(())
        })
        .on_shutdown(async move |_| {
            relay.stop().await;
            Ok(())
        })
    }
}
