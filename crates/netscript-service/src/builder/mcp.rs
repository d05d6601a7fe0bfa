//! Tools for agents.

use super::ServiceBuilder;
use crate::routing::Routes;
use crate::transport::http::cors::CorsPolicy;
use crate::transport::mcp::{Mcp, Origins, Server, SignIn, Tools};
use crate::{ConfigError, McpOptions, RpcOptions};

impl ServiceBuilder {
    /// Serves the procedures that are declared as [tools](crate::Procedure::tool) at `/api/mcp`.
    /// Callers need a credential there, unless the service is public.
    pub fn with_mcp(mut self) -> Self {
        self.mcp.get_or_insert_default();
        self
    }

    /// [`with_mcp`](Self::with_mcp), with options that replace any earlier ones.
    pub fn with_mcp_options(self, options: McpOptions) -> Self {
        Self { mcp: Some(options), ..self }
    }

    /// Tools need their procedures, also where neither RPC nor REST is mounted.
    pub(super) fn prepare_procedures_for_mcp(&mut self) {
        if self.mcp.is_some() && self.rpc.is_none() {
            let unmounted = self.rpc.insert(RpcOptions::new());
            (unmounted.rpc_path, unmounted.api_path) = (None, None);
        }
    }

    pub(super) fn mcp(
        &mut self,
        routes: &mut Routes,
        cors: Option<&CorsPolicy>,
    ) -> Result<Option<Mcp>, ConfigError> {
        let Some(McpOptions { instructions, url }) = self.mcp.take() else { return Ok(None) };
        if !self.auth.is_stated() {
            return Err(ConfigError::new(
                "MCP needs a posture: add `with_auth` with `AuthPolicy::guarded` or `AuthPolicy::public`",
            ));
        }
        let tools = Tools::new(self.router.contract(), routes, self.body_limit)?;
        let sign_in = SignIn::new(self.auth.issuers(), tools.scopes(), url)?;
        routes.add_mcp(sign_in.is_some())?;
        let server = Server::new(&self.config.name, self.config.version_or_default(), instructions);
        Ok(Some(Mcp { server, tools, sign_in, origins: Origins(cors.cloned()) }))
    }
}
