/// What the MCP endpoint tells hosts about itself.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct McpOptions {
    pub(crate) instructions: Option<String>,
    pub(crate) url: Option<String>,
}

impl McpOptions {
    /// No instructions, and the URL by which each request came.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tells the model what the tools are for, and how they work together.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into()), ..self }
    }

    /// States the URL at which hosts reach the endpoint, such as `https://shop.example/api/mcp`.
    /// Signing in needs it behind a proxy that changes `Host` or sends no `X-Forwarded-Proto`.
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }
}
