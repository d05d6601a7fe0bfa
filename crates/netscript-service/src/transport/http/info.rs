//! The answer to `GET /`.

use http::StatusCode;
use serde_json::{Value, json};

use crate::Response;
use crate::routing::{DOCS_PATH, Routes, SPEC_PATH};
use crate::support::refusal::json;

pub(crate) struct Info {
    pub(crate) version: String,
}

impl Info {
    /// Names what `routes` really serve, under the prefix `base`.
    pub(super) fn respond(&self, service: &str, routes: &Routes, base: &str) -> Response {
        let mount = |mount: Option<&str>| mount.map(|mount| format!("{base}{mount}/*"));
        let served = |path| {
            let is_served = routes.documents.contains(&path) || routes.immediate.contains(&path);
            is_served.then(|| format!("{base}{path}"))
        };
        let endpoints = [
            ("rpc", mount(routes.procedures.rpc_mount())),
            ("openapi", mount(routes.procedures.rest_mount())),
            ("spec", served(SPEC_PATH)),
            ("docs", served(DOCS_PATH)),
            ("playground", served(DOCS_PATH)),
            #[cfg(feature = "mcp")]
            ("mcp", routes.mcp.first().map(|path| format!("{base}{path}"))),
            ("health", served("/health")),
        ];
        let endpoints: Value =
            endpoints.into_iter().filter_map(|(name, at)| Some((name, at?))).collect();
        let hint = served(DOCS_PATH).map(|docs| format!(" Open {docs} for the oRPC playground."));
        let message = format!("NetScript service is running.{}", hint.unwrap_or_default());
        let info = json!({ "service": service, "version": self.version, "message": message, "endpoints": endpoints });
        json(StatusCode::OK, &info)
    }
}
