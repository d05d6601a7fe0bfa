//! A contract that both our server and the oRPC peer implement.

use std::collections::BTreeMap;

use netscript_service::prelude::*;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Rule {
    Once { at: Date },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Fields {
    pub(super) text: String,
    pub(super) ratio: f64,
    pub(super) big: BigInt,
    pub(super) rule: Rule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Native {
    pub(super) signed: i64,
    pub(super) unsigned: u64,
    pub(super) holes: Vec<Option<i32>>,
    pub(super) stamps: BTreeMap<String, Date>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Failure {
    Quota { limit: i32 },
    Locked,
    Adhoc { code: String, status: u16 },
    Crash,
}

#[derive(Debug, PartialEq, ProcedureError)]
pub(super) enum Refusal {
    #[procedure_error(status = 429, message = "Quota exceeded")]
    #[serde(rename_all = "camelCase")]
    QuotaExceeded { limit: i32, reset_at: Date },
    #[procedure_error(status = 403)]
    LockedOut,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Upload {
    pub(super) title: String,
    pub(super) file: File,
    pub(super) extras: Vec<File>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct FileInfo {
    pub(super) name: String,
    pub(super) r#type: String,
    pub(super) sha256: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Uploaded {
    pub(super) files: Vec<FileInfo>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct FileSpec {
    pub(super) name: String,
    #[schemars(range(max = 1_048_576))]
    pub(super) size: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bundle {
    pub(super) made_at: Date,
    pub(super) parts: Vec<File>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Count {
    pub(super) to: i32,
    pub(super) delay_ms: u32,
    pub(super) end: String,
    pub(super) watch: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Tick {
    pub(super) n: i32,
    pub(super) at: Date,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Total {
    pub(super) total: i32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Watch {
    pub(super) watch: String,
}

pub(super) type Ticks = Events<Tick, Option<Total>, Refusal>;

#[contract]
pub(super) trait Wire {
    async fn ping(&self, cx: Context) -> Result<String, Error>;

    async fn fail(&self, cx: Context, input: Failure) -> Result<(), Error<Refusal>>;

    #[procedure(name = "system.noop")]
    async fn noop(&self, cx: Context) -> Result<(), Error>;

    #[procedure(name = "echo.body")]
    async fn body(&self, cx: Context, input: Value) -> Result<Value, Error>;

    #[procedure(name = "echo.search", get)]
    async fn search(&self, cx: Context, input: Fields) -> Result<Fields, Error>;

    #[procedure(name = "echo.native")]
    async fn native(&self, cx: Context, input: Native) -> Result<Native, Error>;

    #[procedure(name = "files.upload")]
    async fn upload(&self, cx: Context, input: Upload) -> Result<Uploaded, Error>;

    #[procedure(name = "files.store")]
    async fn store(&self, cx: Context, input: File) -> Result<FileInfo, Error>;

    #[procedure(name = "files.download", get)]
    async fn download(&self, cx: Context, input: FileSpec) -> Result<File, Error>;

    #[procedure(name = "files.bundle")]
    async fn bundle(&self, cx: Context, input: FileSpec) -> Result<Bundle, Error>;

    #[procedure(name = "events.count", get)]
    async fn count(&self, cx: Context, input: Count) -> Result<Ticks, Error>;

    #[procedure(name = "events.active", get)]
    async fn active(&self, cx: Context, input: Watch) -> Result<usize, Error>;
}
