//! A consumer takes effect once, in a transaction.

use std::sync::atomic::{AtomicBool, Ordering};

use netscript_commands::relay::Subscription;
use netscript_commands::*;

use super::event_kit::*;
use super::relay_kit::Inbox;
use super::{Backend, Db};

on_both_databases!(
    an_event_that_comes_again_has_no_second_effect,
    a_failure_rolls_back_and_an_unreadable_event_is_kept,
    a_panic_rolls_back_and_the_event_comes_again,
    a_consumer_can_emit,
);

async fn an_event_that_comes_again_has_no_second_effect<B: Backend>(db: Db<B>) {
    emit(&db.store, "a1 b7 a2 a-5 a3").await;
    let relay = eager(&db.store).with_subscription(digits(&db.store)).build().unwrap();
    for _ in 0..2 {
        drain(&relay).await;
        assert_eq!(
            (db.balances().await, db.backlogs().await),
            (vec!["a|123".into(), "b|7".into()], vec![])
        );
        // As if the relay had crashed before it recorded anything.
        db.sql("UPDATE netscript_command_subscription SET position = 0").await;
        assert_eq!(db.backlogs().await, ["/digits 4 0"]);
    }
}

async fn a_failure_rolls_back_and_an_unreadable_event_is_kept<B: Backend>(db: Db<B>) {
    emit(&db.store, "a1 a0 a2 b1 c1").await;
    db.sql("UPDATE netscript_command_event SET payload_json = '{}' WHERE order_key = 'b'").await;
    let relay =
        eager(&db.store).with_max_attempts(3).with_subscription(digits(&db.store)).build().unwrap();
    relay.start();
    db.until_backlogs_are(&["/digits 1 2"]).await;
    relay.stop().await;
    assert_eq!(db.balances().await, ["a|1", "c|1"]);
    let dead = "SELECT order_key, attempt_count, last_failure FROM netscript_command_delivery
        WHERE terminal_at IS NOT NULL ORDER BY 1";
    assert_eq!(db.sql(dead).await, ["a|3|rejected", "b|3|misconfigured"]);
}

/// Appends digits, and panics after its first write.
#[derive(Default)]
struct Jumpy(AtomicBool);

impl<B: Backend> Consume<Step, SqlStore<B>> for Jumpy {
    async fn consume(
        &self,
        tx: &mut B::Connection,
        execution: &mut Execution,
        step: Step,
    ) -> Result<(), BoxError> {
        append::<B>(tx, execution, step).await?;
        assert!(self.0.swap(true, Ordering::Relaxed), "the first time");
        Ok(())
    }
}

async fn a_panic_rolls_back_and_the_event_comes_again<B: Backend>(db: Db<B>) {
    emit(&db.store, "a1 a2").await;
    let jumpy = Consumer::new("jumpy", db.store.clone()).on(Jumpy::default());
    let relay = eager(&db.store).with_subscription(jumpy).build().unwrap();
    relay.register().await.unwrap();
    relay.start();
    db.until_backlogs_are(&[]).await;
    relay.stop().await;
    assert_eq!(db.balances().await, ["a|12"]);
}

/// Answers each step with a jump that is so many times as long.
struct Echo(i64);

impl<S: Store> Consume<Step, S> for Echo {
    async fn consume(
        &self,
        _: &mut S::Connection,
        execution: &mut Execution,
        Step(key, number): Step,
    ) -> Result<(), BoxError> {
        Ok(execution.emit(&Jump(Step(key, number * self.0)))?)
    }
}

async fn a_consumer_can_emit<B: Backend>(db: Db<B>) {
    let inbox = Inbox::default();
    let relay = eager(&db.store)
        .with_subscription(Consumer::new("echo", db.store.clone()).on(Echo(-10)))
        .with_subscription(Subscription::new("jumps", inbox.clone()).to::<Jump>());
    let relay = relay.build().unwrap();
    relay.join_service("shop");
    relay.start();
    emit(&db.store, "a1 a2").await;
    inbox.until_it_has(2).await;
    relay.stop().await;
    assert_eq!((&*inbox.steps(), inbox.received()[0].correlation_id()), ("a-10 a-20", "c"));
    assert_eq!(db.sql("SELECT DISTINCT service FROM netscript_command_event").await, ["shop"]);
}
