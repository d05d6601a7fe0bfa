//! A relay that runs for as long as its service.

use super::ServiceBuilder;
use crate::commands::Signal;
use crate::commands::relay::{OutboxStore, Relay};
use crate::observe::telemetry;

impl ServiceBuilder {
    /// Starts `relay` with the service, and stops it once the last request has finished. It
    /// delivers this service's events and messages, and leaves those of other services alone.
    ///
    /// It takes its place among the hooks, so add those that prepare or close its store first.
    pub fn with_relay<S: OutboxStore>(self, relay: Relay<S>) -> Self {
        relay.join_service(&self.config.name);
        let (name, starting, stopped) = (self.config.name.clone(), relay.clone(), Signal::new());
        let stopping = stopped.clone();
        self.on_startup(async move || {
            // If the store is down, the relay logs that and tries again.
            let _ = starting.register().await;
            starting.start();
            tokio::spawn(async move {
                tokio::select! {
                    () = telemetry::watch_outbox(&name, starting.store()) => {}
                    () = stopped.cancelled() => {}
                }
            });
            Ok(())
        })
        .on_shutdown(async move |_| {
            stopping.cancel();
            relay.stop().await;
            Ok(())
        })
    }
}
