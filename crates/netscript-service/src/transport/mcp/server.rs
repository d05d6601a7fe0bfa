//! What the server says of itself.

use serde_json::{Value, json};

use super::message::{Message, members};
use super::revision::{Revision, VERSIONS};

pub(crate) struct Server {
    identity: Value,
    instructions: Option<String>,
    on_stateless_results: String,
}

impl Server {
    pub(crate) fn new(name: &str, version: &str, instructions: Option<String>) -> Self {
        let identity = json!({ "name": name, "version": version });
        let meta = json!({ "io.modelcontextprotocol/serverInfo": identity });
        let on_stateless_results = members(&json!({ "resultType": "complete", "_meta": meta }));
        Self { identity, instructions, on_stateless_results }
    }

    pub(super) fn initialize(&self, request: &Message<'_>) -> String {
        let wanted = request.params.as_ref().and_then(|it| it.protocol_version.as_deref());
        let version = wanted.filter(|it| VERSIONS[1..].contains(it)).unwrap_or(VERSIONS[1]);
        self.describe(json!({ "protocolVersion": version, "serverInfo": self.identity }))
    }

    pub(super) fn discover(&self) -> String {
        self.describe(json!({ "supportedVersions": VERSIONS })) + Revision::Stateless.caching()
    }

    pub(super) fn on_every_result(&self, revision: Revision) -> &str {
        if revision == Revision::Stateless { &self.on_stateless_results } else { "" }
    }

    fn describe(&self, mut result: Value) -> String {
        result["capabilities"] = json!({ "tools": {} });
        if let Some(instructions) = &self.instructions {
            result["instructions"] = instructions.as_str().into();
        }
        members(&result)
    }
}
