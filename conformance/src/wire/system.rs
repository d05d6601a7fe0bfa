use std::time::Duration;

use netscript_service::prelude::*;

use super::{SECRET, Wire, epoch_plus};

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Failure {
    Quota {
        limit: i32,
    },
    Locked,
    Adhoc {
        #[schemars(length(min = 1))]
        code: String,
        #[schemars(range(min = 400, max = 599))]
        status: Option<u16>,
        message: Option<String>,
    },
    Crash,
    Panic,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Quota {
    limit: i32,
    reset_at: Date,
}

impl Quota {
    pub(super) fn of(limit: i32) -> Result<Self, BoxError> {
        Ok(Self { limit, reset_at: epoch_plus(0)? })
    }
}

#[derive(ProcedureError)]
pub(super) enum Refusal {
    #[procedure_error(status = 429, message = "Quota exceeded")]
    QuotaExceeded(Quota),
    #[procedure_error(status = 403)]
    LockedOut,
}

#[contract]
pub(super) trait Root {
    async fn ping(&self, cx: Context) -> Result<String, Error>;

    async fn fail(&self, cx: Context, input: Failure) -> Result<(), Error<Refusal>>;
}

impl Root for Wire {
    async fn ping(&self, _: Context) -> Result<String, Error> {
        Ok("pong".into())
    }

    async fn fail(&self, _: Context, input: Failure) -> Result<(), Error<Refusal>> {
        Err(match input {
            Failure::Quota { limit } => Refusal::QuotaExceeded(Quota::of(limit)?).into(),
            Failure::Locked => Refusal::LockedOut.into(),
            Failure::Adhoc { code, status, message } => {
                let error = Error::new(code);
                let status = status.unwrap_or(error.status().as_u16());
                let message = message.unwrap_or_else(|| error.message().to_owned());
                error.with_status(status).with_message(message).into()
            }
            Failure::Crash => std::io::Error::other(SECRET).into(),
            Failure::Panic => panic!("{SECRET}"),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Wait {
    label: String,
    #[serde(default)]
    #[schemars(range(max = 5000))]
    ms: u32,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Waited {
    label: String,
    tenant: Option<String>,
}

#[contract(path = "system")]
pub(super) trait System {
    async fn noop(&self, cx: Context) -> Result<(), Error>;

    #[procedure(get = "/system/wait")]
    async fn wait(&self, cx: Context, input: Wait) -> Result<Waited, Error>;
}

impl System for Wire {
    async fn noop(&self, _: Context) -> Result<(), Error> {
        Ok(())
    }

    async fn wait(&self, cx: Context, input: Wait) -> Result<Waited, Error> {
        tokio::time::sleep(Duration::from_millis(input.ms.into())).await;
        Ok(Waited { label: input.label, tenant: cx.header("x-tenant").map(str::to_owned) })
    }
}
