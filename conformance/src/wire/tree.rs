//! Routes that overlap on purpose.

use netscript_service::prelude::*;

use super::Wire;

#[derive(Serialize, JsonSchema)]
pub(super) struct Match {
    route: &'static str,
    value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ByPath {
    path: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ByName {
    name: String,
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ByKey {
    key: String,
    note: Option<String>,
}

#[contract(path = "tree", prefix = "/tree")]
pub(super) trait Tree {
    #[procedure(get = "/{+path}")]
    async fn path(&self, cx: Context, input: ByPath) -> Result<Match, Error>;

    #[procedure(get = "/{name}")]
    async fn node(&self, cx: Context, input: ByName) -> Result<Match, Error>;

    #[procedure(get = "/top")]
    async fn top(&self, cx: Context) -> Result<Match, Error>;

    #[procedure(post = "/{key}", operation_id = "markNode", deprecated)]
    async fn mark(&self, cx: Context, input: ByKey) -> Result<Match, Error>;
}

impl Tree for Wire {
    async fn path(&self, _: Context, input: ByPath) -> Result<Match, Error> {
        Ok(Match { route: "path", value: input.path, note: None })
    }

    async fn node(&self, _: Context, input: ByName) -> Result<Match, Error> {
        Ok(Match { route: "node", value: input.name, note: input.note })
    }

    async fn top(&self, _: Context) -> Result<Match, Error> {
        Ok(Match { route: "top", value: String::new(), note: None })
    }

    async fn mark(&self, _: Context, input: ByKey) -> Result<Match, Error> {
        Ok(Match { route: "mark", value: input.key, note: input.note })
    }
}
