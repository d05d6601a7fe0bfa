//! What the tests share.

pub(crate) mod spans;

use std::fmt::Debug;
use std::time::Duration;

use netscript_commands::testing::{MemoryConnection, MemoryStore};
use netscript_commands::*;
use proptest::test_runner::{Config, RngSeed};

pub(crate) const KEY: &str = "sixteen-byte-key";
pub(crate) const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

pub(crate) fn keyless() -> Envelope {
    Envelope::new(Actor::principal("caller"), "c")
}

pub(crate) fn keyed() -> Envelope {
    keyless().with_key(KEY)
}

pub(crate) fn kind<T: Debug, E: Debug>(result: Result<T, CommandError<E>>) -> FailureKind {
    result.unwrap_err().into_handler_error().unwrap_err().kind()
}

pub(crate) fn store_failure(phase: StorePhase, retryable: bool) -> FailureKind {
    FailureKind::StoreFailure { phase, retryable }
}

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(8785), failure_persistence: None, ..Config::default() }
}

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("it hung")
}

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).expect("run this under scripts/with-servers")
}

pub(crate) fn tls_file(name: &str) -> String {
    format!("{}/{name}", variable("TEST_TLS_DIR"))
}

/// True in a process that has these variables. Elsewhere, it passes the calling test in one that
/// does, since a process with threads cannot change its own.
pub(crate) fn is_rerun_with(variables: &[(&str, &str)]) -> bool {
    if variables.iter().all(|(name, value)| std::env::var(name).as_deref() == Ok(value)) {
        return true;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--include-ignored", std::thread::current().name().unwrap()])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

/// A command on the memory store whose handler is a function. Its output is its input.
pub(crate) struct Update<F>(F);

pub(crate) fn update<F>(handler: F) -> Update<F>
where
    F: Fn(&mut Execution) -> Result<(), CommandError<&'static str>> + Send + Sync,
{
    Update(handler)
}

impl<F: Send + Sync> Command for Update<F> {
    const DEFINITION: Definition =
        Definition::new("values.update", 1, Audit::Optional, Outbox::Optional);
    type Input = serde_json::Value;
    type Output = serde_json::Value;
    type Error = &'static str;

    fn scope(&self, input: &Self::Input, _: &Actor) -> String {
        input["scope"].as_str().unwrap_or("values").to_owned()
    }
}

impl<F> Handle<MemoryStore> for Update<F>
where
    F: Fn(&mut Execution) -> Result<(), CommandError<&'static str>> + Send + Sync,
{
    async fn handle(
        &self,
        tx: &mut MemoryConnection,
        execution: &mut Execution,
        input: Self::Input,
    ) -> Result<Self::Output, CommandError<&'static str>> {
        tx.set("value", &input.to_string());
        self.0(execution)?;
        Ok(input)
    }
}
