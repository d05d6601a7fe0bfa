//! Events, a command that emits them and a consumer, for the tests of subscriptions and feeds.

use std::convert::Infallible;
use std::time::Duration;

use netscript_commands::relay::{
    Backoff, Delivery, OutboxStore, Relay, RelayBuilder, Sink, Subscription,
};
use netscript_commands::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::relay_kit::Inbox;
use super::{Backend, Db, pause};
use crate::support::keyless;

/// Step number `.1` of the key `.0`. The key `-` stands for none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Step(pub(super) String, pub(super) i64);

impl Topic for Step {
    const NAME: &str = "walk.step";

    fn key(&self) -> Option<String> {
        Some(self.0.clone()).filter(|key| key != "-")
    }
}

/// A second topic with the same keys.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Jump(pub(super) Step);

impl Topic for Jump {
    const NAME: &str = "walk.jump";

    fn key(&self) -> Option<String> {
        self.0.key()
    }
}

/// Emits its steps, and a negative one as a jump.
pub(super) struct Walk;

impl Command for Walk {
    const DEFINITION: Definition =
        Definition::new("walk", 1, Audit::Optional, Outbox::Required).with_optional_key();
    type Input = Vec<Step>;
    type Output = ();
    type Error = Infallible;

    fn scope(&self, _: &Vec<Step>, _: &Actor) -> String {
        "walks".into()
    }
}

impl<S: Store> Handle<S> for Walk {
    async fn handle(
        &self,
        _: &mut S::Connection,
        execution: &mut Execution,
        steps: Vec<Step>,
    ) -> Result<(), CommandError> {
        for step in steps {
            if step.1 < 0 { execution.emit(&Jump(step))? } else { execution.emit(&step)? }
        }
        Ok(())
    }
}

/// Emits steps such as `a1 b1 a-2` in one command.
pub(super) async fn emit<B: Backend>(store: &SqlStore<B>, steps: &str) {
    let steps = steps.split(' ').map(|step| Step(step[..1].into(), step[1..].parse().unwrap()));
    emit_all(store, steps).await;
}

pub(super) async fn emit_all<B: Backend>(
    store: &SqlStore<B>,
    steps: impl IntoIterator<Item = Step>,
) {
    for chunk in Vec::from_iter(steps).chunks(64) {
        Executor::new(store.clone()).execute(&Walk, keyless(), chunk.to_vec()).await.unwrap();
    }
}

pub(super) fn step_of(delivery: &Delivery) -> Step {
    delivery.payload().decode().unwrap()
}

pub(super) fn name(Step(key, number): &Step) -> String {
    format!("{key}{number}")
}

impl Inbox {
    pub(super) fn steps(&self) -> String {
        self.received().iter().map(|it| name(&step_of(it))).collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn walks(name: &str, sink: impl Sink) -> Subscription {
    Subscription::new(name, sink).to::<Step>().to::<Jump>()
}

/// A relay that retries and polls at once.
pub(super) fn eager<B: Backend>(store: &SqlStore<B>) -> RelayBuilder<SqlStore<B>> {
    let moment = Duration::from_millis(5);
    Relay::builder(store.clone()).with_backoff(Backoff::fixed(moment)).with_poll_interval(moment)
}

pub(super) async fn drain(relay: &Relay<impl OutboxStore>) {
    while relay.drain_once().await.unwrap() > 0 {}
}

impl<B: Backend> Db<B> {
    /// The pending and dead counts of each recipient that has any, such as `shop/mail 2 1`.
    pub(super) async fn backlogs(&self) -> Vec<String> {
        let backlogs = self.store.backlogs().await.unwrap().into_iter();
        let waiting = backlogs.filter(|(_, it)| it.pending() + it.terminal() > 0);
        waiting
            .map(|(to, it)| {
                format!("{}/{} {} {}", to.service(), to.destination(), it.pending(), it.terminal())
            })
            .collect()
    }

    pub(super) async fn until_backlogs_are(&self, expected: &[&str]) {
        while self.backlogs().await != expected {
            pause(10).await;
        }
    }

    /// Adds old events of a service, with the steps 1 and so on of these many keys in turn.
    pub(super) async fn log_old_steps(&self, service: &str, events: usize, keys: usize) {
        self.sql(format!(
            r#"WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {events})
            INSERT INTO netscript_command_event (service, id, execution_id, command_name,
              command_version, correlation_id, topic, order_key, payload_json, occurred_at)
            SELECT '{service}', '{service}-' || n, 'e', 'walk', 1, 'c', 'walk.step', 'k' || (n % {keys}),
              '["k' || (n % {keys}) || '",' || (n / {keys} + 1) || ']', '2000-01-01T00:00:00.000Z'
            FROM numbers"#
        ))
        .await;
    }

    pub(super) async fn balances(&self) -> Vec<String> {
        self.sql("SELECT name, balance FROM account ORDER BY name").await
    }
}

/// Appends a step's digit to the balance of its key, which shows the order and any repeat. It fails
/// on a zero, after it has written.
pub(super) async fn append<B: Backend>(
    tx: &mut B::Connection,
    _: &mut Execution,
    Step(key, digit): Step,
) -> Result<(), BoxError> {
    let upsert = format!(
        "INSERT INTO account VALUES ('{key}', {})
         ON CONFLICT (name) DO UPDATE SET balance = account.balance * 10 + {digit}",
        digit.max(1)
    );
    B::lines(tx, upsert).await?;
    if digit == 0 { Err("a zero".into()) } else { Ok(()) }
}

pub(super) fn digits<B: Backend>(store: &SqlStore<B>) -> Consumer<SqlStore<B>> {
    Consumer::new("digits", store.clone()).on(append::<B>)
}
