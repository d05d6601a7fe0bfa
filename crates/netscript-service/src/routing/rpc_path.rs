//! The URL path at which NetScript clients expect a router.

use crate::ConfigError;

/// The path `<api path>/<version>/<router name>`.
///
/// ```
/// # use netscript_service::rpc_path::RpcPath;
/// assert_eq!(RpcPath::new("orders").build()?, "/api/rpc/v1/orders");
/// assert_eq!(RpcPath::new("orders").api_path("rpc/").api_version("v2").build()?, "/rpc/v2/orders");
/// # Ok::<(), netscript_service::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RpcPath<'a> {
    api_path: &'a str,
    api_version: &'a str,
    router_name: &'a str,
}

impl<'a> RpcPath<'a> {
    /// The path of a router under `/api/rpc/v1`.
    pub const fn new(router_name: &'a str) -> Self {
        Self { api_path: "/api/rpc", api_version: "v1", router_name }
    }

    /// Replaces `/api/rpc`. Empty segments are dropped.
    pub const fn api_path(self, api_path: &'a str) -> Self {
        Self { api_path, ..self }
    }

    /// Replaces `v1`.
    pub const fn api_version(self, api_version: &'a str) -> Self {
        Self { api_version, ..self }
    }

    /// The path. Fails if a part is empty, or the version or the name has several segments.
    pub fn build(self) -> Result<String, ConfigError> {
        let mut segments: Vec<_> = self.api_path.split('/').filter(|s| !s.is_empty()).collect();
        if segments.is_empty() {
            return Err(ConfigError::new("api_path must contain at least one path segment"));
        }
        for (name, text) in [("api_version", self.api_version), ("router_name", self.router_name)] {
            let segment = text.trim_matches('/');
            if segment.is_empty() || segment.contains('/') {
                return Err(ConfigError::new(format!("{name} must be one non-empty path segment")));
            }
            segments.push(segment);
        }
        Ok(format!("/{}", segments.join("/")))
    }
}
