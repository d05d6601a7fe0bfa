use netscript_service::prelude::*;

use super::Wire;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PutPage {
    params: PageKey,
    query: PageOptions,
    headers: Conditions,
    body: PageText,
}

#[derive(Deserialize, JsonSchema)]
struct PageKey {
    key: String,
}

#[derive(Deserialize, JsonSchema)]
struct PageOptions {
    #[serde(default)]
    draft: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Conditions {
    if_match: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct PageText {
    #[schemars(length(min = 1))]
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SavedPage {
    #[schemars(extend("enum" = [200, 201]))]
    status: u16,
    headers: PageHeaders,
    body: Page,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct PageHeaders {
    etag: &'static str,
    set_cookie: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    key: String,
    text: String,
    draft: bool,
}

#[contract(path = "pages")]
pub(super) trait Pages {
    #[procedure(put = "/pages/{key}", detailed_input, detailed_output)]
    async fn put(&self, cx: Context, input: PutPage) -> Result<SavedPage, Error>;
}

impl Pages for Wire {
    async fn put(&self, _: Context, input: PutPage) -> Result<SavedPage, Error> {
        Ok(SavedPage {
            status: if input.headers.if_match.is_some() { 200 } else { 201 },
            headers: PageHeaders { etag: "\"v1\"", set_cookie: vec!["a=1", "b=2"] },
            body: Page { key: input.params.key, text: input.body.text, draft: input.query.draft },
        })
    }
}
