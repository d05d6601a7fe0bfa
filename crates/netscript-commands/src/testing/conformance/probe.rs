//! The command that the suite runs, in its several definitions.

use serde::Serialize;

use super::Fixture;
use super::fixture::ConnectionOf;
use super::spy::{Call, Log, Spy};
use crate::{
    Actor, Audit, AuditRecord, Command, CommandError, Definition, Execution, Handle, Isolation,
    Message, Outbox, Signal,
};

pub(super) const STANDARD: u8 = 0;
pub(super) const VERSION_TWO: u8 = 1;
pub(super) const RENAMED: u8 = 2;
pub(super) const NO_AUDIT: u8 = 3;
pub(super) const NO_OUTBOX: u8 = 4;
pub(super) const ALL_OPTIONAL: u8 = 5;
pub(super) const SERIALIZABLE: u8 = 6;

const NAME: &str = "conformance.update";

/// What the handler does. Only `value` is in the fingerprint.
#[derive(Serialize)]
pub(super) struct Script {
    pub(super) value: &'static str,
    #[serde(skip)]
    pub(super) scope: &'static str,
    #[serde(skip)]
    pub(super) records: usize,
    #[serde(skip)]
    pub(super) twist: Option<Twist>,
}

impl Default for Script {
    fn default() -> Self {
        Self { value: "one", scope: "conformance", records: 1, twist: None }
    }
}

/// What the handler does after its write and its records.
pub(super) enum Twist {
    Cancel,
    Refuse,
    CompareWithStale,
    PublishNan,
    WaitFor(Signal),
}

impl From<Twist> for Script {
    fn from(twist: Twist) -> Self {
        Self { twist: Some(twist), ..Self::default() }
    }
}

#[derive(Debug)]
pub(super) struct Refusal;

pub(super) struct Probe<'a, F, const VARIANT: u8> {
    pub(super) fixture: &'a F,
    pub(super) log: &'a Log,
}

impl<F: Fixture, const VARIANT: u8> Command for Probe<'_, F, VARIANT> {
    const DEFINITION: Definition = match VARIANT {
        VERSION_TWO => Definition::new(NAME, 2, Audit::Required, Outbox::Required),
        RENAMED => Definition::new("conformance.other", 1, Audit::Required, Outbox::Required),
        NO_AUDIT => Definition::new(NAME, 1, Audit::Forbidden, Outbox::Required),
        NO_OUTBOX => Definition::new(NAME, 1, Audit::Required, Outbox::Forbidden),
        ALL_OPTIONAL => {
            Definition::new(NAME, 1, Audit::Optional, Outbox::Optional).with_optional_key()
        }
        SERIALIZABLE => Definition::new(NAME, 1, Audit::Required, Outbox::Required)
            .with_isolation(Isolation::Serializable),
        _ => Definition::new(NAME, 1, Audit::Required, Outbox::Required),
    };
    type Input = Script;
    type Output = String;
    type Error = Refusal;

    fn scope(&self, script: &Script, _: &Actor) -> String {
        script.scope.to_owned()
    }
}

impl<F: Fixture, const VARIANT: u8> Handle<Spy<F::Store>> for Probe<'_, F, VARIANT> {
    async fn handle(
        &self,
        tx: &mut ConnectionOf<F>,
        execution: &mut Execution,
        script: Script,
    ) -> Result<String, CommandError<Refusal>> {
        self.log.push(Call::Handler);
        self.fixture.write(tx, script.value).await?;
        for _ in 0..script.records {
            execution.audit(AuditRecord::new("update", "value", "only"))?;
            execution.publish(Message::new("events", "value.updated", &script.value))?;
        }
        match &script.twist {
            Some(Twist::Cancel) => execution.signal().cancel(),
            Some(Twist::Refuse) => return Err(CommandError::Handler(Refusal)),
            Some(Twist::CompareWithStale)
                if !self.fixture.compare_and_set(tx, "stale", "two").await? =>
            {
                return Err(execution.conflict());
            }
            Some(Twist::PublishNan) => {
                execution.publish(Message::new("events", "value.updated", &f64::NAN))?
            }
            Some(Twist::WaitFor(release)) => release.cancelled().await,
            _ => {}
        }
        Ok(script.value.to_owned())
    }
}
