use async_nats::jetstream::{self, stream};
use netscript_commands::relay::{NatsSink, NatsSource, Subscription};
use tokio::net::TcpListener;

use super::event_kit::*;
use super::relay_kit::{Inbox, relay_on};
use crate::support::{TRACEPARENT, soon, variable};

type Db = super::Db<sqlx::Sqlite>;

/// The server's URL, and a name that no other test uses.
pub(super) fn server() -> (String, String) {
    (variable("TEST_NATS_URL"), uuid::Uuid::now_v7().simple().to_string())
}

pub(super) async fn create_stream(url: &str, name: &str) -> stream::Stream {
    let subjects = vec![format!("{name}.>")];
    let config = stream::Config { name: name.to_owned(), subjects, ..Default::default() };
    jetstream::new(async_nats::connect(url).await.unwrap()).create_stream(config).await.unwrap()
}

#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn the_stream_acknowledges_a_message_and_drops_its_repeat() {
    let (db, (url, name)) = (Db::new().await, server());
    let mut stream = create_stream(&url, &name).await;
    let relay = relay_on(&db.store, NatsSink::connect(&url, &name).await.unwrap()).build().unwrap();
    db.enqueue(1).await;
    for _ in 0..2 {
        db.set(1, &format!("published_at = NULL, traceparent = '{TRACEPARENT}'")).await;
        assert_eq!(relay.drain_once().await.unwrap(), 1);
        assert_eq!(
            db.sql("SELECT acceptance_identity FROM netscript_command_outbox").await,
            [format!("{name}:1")]
        );
    }

    assert_eq!(stream.info().await.unwrap().state.messages, 1);
    let message = stream.get_raw_message(1).await.unwrap();
    assert_eq!(
        (message.subject.to_string(), &message.payload[..]),
        (format!("{name}.bank.credited"), &b"[1]"[..])
    );
    let headers =
        ["Nats-Msg-Id", "traceparent"].map(|name| message.headers.get(name).unwrap().as_str());
    assert_eq!(headers, ["key-1", TRACEPARENT]);
}

#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn a_message_that_no_stream_takes_or_that_cannot_be_addressed_stays_pending() {
    let (db, (url, name)) = (Db::new().await, server());
    db.enqueue(4).await;
    db.set(2, "topic = 'two words'").await;
    db.set(3, "topic = 'any.*'").await;
    db.set(4, "dedupe_key = 'two\r\nlines'").await;
    let relay = relay_on(&db.store, NatsSink::connect(&url, &name).await.unwrap()).build().unwrap();
    assert_eq!(relay.drain_once().await.unwrap(), 0);
    assert_eq!(db.states().await, ["pending|1|misconfigured"; 4]);
}

#[tokio::test]
async fn a_broker_that_does_not_answer_neither_blocks_the_start_nor_loses_a_row() {
    let (db, silent) = (Db::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("nats://{}", silent.local_addr().unwrap());
    assert!(NatsSink::connect(&url, "orders.>").await.is_err());
    db.enqueue(1).await;
    let relay =
        relay_on(&db.store, NatsSink::connect(&url, "orders").await.unwrap()).build().unwrap();
    assert_eq!(soon(relay.drain_once()).await.unwrap(), 0);
    assert_eq!(db.states().await, ["pending|1|timeout"]);
}

#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn replicas_of_another_service_consume_each_event_once_and_in_order() {
    consume_from_another_service(Db::new().await).await;
    #[cfg(feature = "postgres")]
    consume_from_another_service(super::Db::<sqlx::Postgres>::new().await).await;
}

async fn consume_from_another_service<B: super::Backend>(db: super::Db<B>) {
    let (producer, (url, name)) = (Db::new().await, server());
    let source = NatsSource::connect(&url, &name).await.unwrap();
    let start = async || {
        let store = db.replica().await.with_service("the bank");
        let subscription = Subscription::from(digits(&store)).fed_by(source.clone());
        let relay =
            eager(&store).with_max_attempts(2).with_subscription(subscription).build().unwrap();
        relay.start();
        relay
    };
    let sending = eager(&producer.store)
        .with_subscription(walks("nats", NatsSink::connect(&url, &name).await.unwrap()));
    let sending = sending.build().unwrap();
    let until_balances_are = async |expected: &[&str]| {
        while db.balances().await != expected {
            super::pause(10).await;
        }
    };

    soon(async {
        // They start before there is a stream, and have events of their own that are not to count.
        let replicas = [start().await, start().await];
        emit(&db.store, "a9").await;
        create_stream(&url, &name).await;
        emit(&producer.store, "a1 b1 a2 b0 a-7 a3 b2 a4 a5 a6").await;
        drain(&sending).await;
        until_balances_are(&["a|123456", "b|1"]).await;
        futures_util::future::join_all(replicas.iter().map(|relay| relay.stop())).await;

        // From a sender that is not ours, while nobody listens.
        let jetstream = jetstream::new(async_nats::connect(&url).await.unwrap());
        for body in [&b"\xff\0"[..], br#"[ "c", 1.0 ]"#] {
            jetstream
                .publish(format!("{name}.walk.step"), body.into())
                .await
                .unwrap()
                .await
                .unwrap();
        }
        let restarted = start().await;
        until_balances_are(&["a|123456", "b|1", "c|1"]).await;
        db.until_backlogs_are(&["the bank/digits 1 2"]).await;
        restarted.stop().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn an_old_replica_keeps_the_messages_of_a_topic_that_a_new_one_has_added() {
    let (db, (url, name)) = (Db::new().await, server());
    create_stream(&url, &name).await;
    let source = NatsSource::connect(&url, &name).await.unwrap();
    let replica = |subscription: Subscription| {
        let relay = eager(&db.store).with_max_attempts(10_000);
        relay.with_subscription(subscription.fed_by(source.clone())).build().unwrap()
    };
    let inbox = Inbox::default();
    let (old, new) = (replica(digits(&db.store).into()), replica(walks("digits", inbox.clone())));
    old.register().await.unwrap();
    new.register().await.unwrap();
    old.start();

    let jetstream = jetstream::new(async_nats::connect(&url).await.unwrap());
    let sent = jetstream.publish(format!("{name}.walk.jump"), r#"["a",-1]"#.into()).await;
    sent.unwrap().await.unwrap();
    soon(db.until_backlogs_are(&["/digits 1 0"])).await;
    new.start();
    soon(inbox.until_it_has(1)).await;
    tokio::join!(old.stop(), new.stop());
}
