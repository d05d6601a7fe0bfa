//! A relay that runs with its service.

use std::time::Duration;

use netscript_service::commands::relay::{Acceptance, Delivery, Relay, Sink};
use netscript_service::commands::{BoxError, Executor, Maintenance, Signal};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::notes::{ADA, save, service, sqlite};

/// Reports a payload at once, but takes it only when the relay stops.
struct Inbox(UnboundedSender<String>);

impl Sink for Inbox {
    async fn publish(
        &self,
        delivery: &Delivery,
        signal: &Signal,
    ) -> Result<Option<Acceptance>, BoxError> {
        self.0.send(delivery.payload().to_string())?;
        signal.cancelled().await;
        Ok(None)
    }
}

#[tokio::test]
async fn the_relay_starts_with_the_service_and_shutdown_waits_for_it() {
    let (store, (inbox, mut payloads)) = (sqlite().await, unbounded_channel());
    let relay = Relay::builder(store.clone()).with_sink("inbox", Inbox(inbox)).build().unwrap();
    let app = service(Executor::new(store.clone())).with_relay(relay).build().unwrap();

    assert_eq!(save(&app, &ADA).await.outcome(), "applied");
    assert!(timeout(Duration::from_millis(50), payloads.recv()).await.is_err());

    app.start().await.unwrap();
    let payload = timeout(Duration::from_secs(30), payloads.recv()).await;
    assert_eq!(payload.unwrap().as_deref(), Some(r#""acme/1""#));
    assert_eq!(store.backlog().await.unwrap().pending(), 1);

    app.shutdown().await;
    assert_eq!(store.backlog().await.unwrap().pending(), 0);
}
