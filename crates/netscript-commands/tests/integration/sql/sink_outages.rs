//! A receiver goes away under load. `--nocapture` shows how long each recovery takes.

use std::time::Instant;

use netscript_commands::relay::Sink;

use super::bank::{change, credit};
use super::link::{Fault, Link};
use super::pause;
use super::relay_kit::relay_on;
use crate::support::{keyless, soon};

type Db = super::Db<sqlx::Sqlite>;

const FAULTS: [Fault; 4] = [Fault::Failover, Fault::SlowFailover, Fault::Stall, Fault::Hangup];

/// While commands keep coming, messages must flow again after the `outage`, and none be lost.
pub(super) async fn assert_recovers(name: &str, sink: impl Sink, outage: impl Future<Output = ()>) {
    let db = Db::new().await;
    let relay = relay_on(&db.store, sink).build().unwrap();
    relay.start();
    let until_published = async |condition: String| {
        let count = format!("SELECT count(published_at) FROM netscript_command_outbox {condition}");
        while db.number(&count).await < 10 {
            pause(50).await;
        }
    };
    let writing = async {
        loop {
            credit(&db.store, keyless(), change("a")).await.unwrap();
            pause(20).await;
        }
    };
    let directing = async {
        until_published(String::new()).await;
        outage.await;
        let (returned, now) = (Instant::now(), netscript_commands::Timestamp::now());
        until_published(format!("WHERE attempt_count = 1 AND available_at > '{now}'")).await;
        println!("{name}: new events {:.1?}", returned.elapsed());
    };
    soon(async {
        tokio::select! {
            () = writing => {}
            () = directing => {}
        }
        while db.states().await.iter().any(|state| !state.starts_with("published")) {
            pause(50).await;
        }
    })
    .await;
    relay.stop().await;
}

#[cfg(feature = "webhook")]
#[tokio::test]
async fn a_webhook_gets_every_message_after_any_fault() {
    use super::webhook::{SECRET, serve};

    let runs = FAULTS.map(async |fault| {
        let (url, _) = serve().await;
        let link = Link::to(&url).await;
        let sink = netscript_commands::relay::WebhookSink::new(&link.detour(&url), SECRET).unwrap();
        assert_recovers(&format!("Webhook, {fault:?}"), sink, link.suffer(fault)).await;
    });
    futures_util::future::join_all(runs).await;
}

#[cfg(feature = "nats")]
#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn a_stream_gets_every_message_after_any_fault() {
    use super::nats::{create_stream, server};

    let runs = FAULTS.map(async |fault| {
        let (url, name) = server();
        create_stream(&url, &name).await;
        let link = Link::to(&url).await;
        let sink = netscript_commands::relay::NatsSink::connect(&link.detour(&url), &name).await;
        assert_recovers(&format!("NATS, {fault:?}"), sink.unwrap(), link.suffer(fault)).await;
    });
    futures_util::future::join_all(runs).await;
}
