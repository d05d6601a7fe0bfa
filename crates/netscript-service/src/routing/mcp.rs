//! The paths of MCP, and the route by which the call of a tool is judged.

use http::Method;
use netscript_core::contract::RoutePath;
use netscript_core::wire::Protocol;

use super::{Found, Route, Routes, Target};
use crate::ConfigError;

pub(crate) const PATH: &str = "/api/mcp";

/// Where RFC 9728 puts the endpoint's metadata, and where hosts look next.
pub(crate) const METADATA_PATHS: [&str; 2] =
    ["/.well-known/oauth-protected-resource/api/mcp", "/.well-known/oauth-protected-resource"];

impl Routes {
    /// Fails if a route of the application has one of these paths for its own.
    pub(crate) fn add_mcp(&mut self, has_metadata: bool) -> Result<(), ConfigError> {
        self.mcp.push(PATH);
        self.mcp.extend(METADATA_PATHS.iter().filter(|_| has_metadata));
        let rest = self.procedures.iter().flat_map(|served| self.procedures.paths_of(served));
        let mut paths = rest.chain(self.raw.iter().map(|raw| raw.template.clone()));
        match paths.find(|path| self.mcp.contains(&path.trim_end_matches('/'))) {
            Some(path) => Err(ConfigError::new(format!("MCP would hide the route `{path}`"))),
            None => Ok(()),
        }
    }

    pub(super) fn is_mcp(&self, route: &Route) -> bool {
        let path = route.path();
        self.mcp.contains(&path.strip_suffix('/').unwrap_or(path))
    }

    /// A `POST` to the procedure's RPC path, so that the rules for that path hold for its tool.
    pub(crate) fn route_of_tool(&self, index: usize) -> (Found, Route) {
        let mount = self.procedures.rpc_mount().unwrap_or("/api/rpc");
        let found = Found { index, protocol: Protocol::Tool, route_start: mount.len() };
        let path = RoutePath::of_name(self.procedures[found].procedure().name());
        let mut route =
            Route::new(Method::POST, format!("{mount}{path}").parse().unwrap_or_default());
        route.target = Target::Procedure(found);
        (found, route)
    }
}
