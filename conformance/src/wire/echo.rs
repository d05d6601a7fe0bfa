use std::collections::{BTreeMap, BTreeSet};

use netscript_service::prelude::*;
use serde_json::Value;

use super::Wire;
use super::notes::Status;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Rule {
    Once {
        at: Date,
    },
    Every {
        #[schemars(range(min = 1, max = 1440))]
        minutes: i32,
        #[serde(skip_serializing_if = "Option::is_none")]
        paused: Option<bool>,
    },
    Never,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Range {
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<i32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Sort {
    #[schemars(length(min = 1))]
    field: String,
    desc: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Fields {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    flag: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    big: Option<BigInt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ids: Option<Vec<i32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sort: Option<Vec<Sort>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<Rule>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Entry {
    at: Date,
    amount: BigInt,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Native {
    #[serde(skip_serializing_if = "Option::is_none")]
    signed: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unsigned: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(url)]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set: Option<BTreeSet<i32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<BTreeMap<String, Date>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    holes: Option<Vec<Option<i32>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ledger: Option<Vec<Entry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stamps: Option<BTreeMap<String, Date>>,
}

#[contract(path = "echo")]
pub(super) trait Echo {
    async fn body(&self, cx: Context, input: Value) -> Result<Value, Error>;

    #[procedure(get = "/echo/query")]
    async fn query(&self, cx: Context, input: Value) -> Result<Value, Error>;

    async fn fields(&self, cx: Context, input: Fields) -> Result<Fields, Error>;

    #[procedure(get = "/echo/search")]
    async fn search(&self, cx: Context, input: Fields) -> Result<Fields, Error>;

    async fn native(&self, cx: Context, input: Native) -> Result<Native, Error>;
}

impl Echo for Wire {
    async fn body(&self, _: Context, input: Value) -> Result<Value, Error> {
        Ok(input)
    }

    async fn query(&self, _: Context, input: Value) -> Result<Value, Error> {
        Ok(input)
    }

    async fn fields(&self, _: Context, input: Fields) -> Result<Fields, Error> {
        Ok(input)
    }

    async fn search(&self, _: Context, input: Fields) -> Result<Fields, Error> {
        Ok(input)
    }

    async fn native(&self, _: Context, input: Native) -> Result<Native, Error> {
        Ok(input)
    }
}
