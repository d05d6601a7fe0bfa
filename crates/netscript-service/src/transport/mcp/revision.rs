//! Which revision of the protocol a request speaks, and what that asks of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::message::{Fault, Message, is_object, quoted};

/// Newest first. All but the first have a handshake.
pub(super) const VERSIONS: [&str; 4] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"];

const VERSION: &str = "MCP-Protocol-Version";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Revision {
    /// Up to 2025-11-25.
    WithHandshake,
    /// 2026-07-28, where each request says what the handshake did.
    Stateless,
}

impl Revision {
    pub(super) fn of(headers: &HeaderMap, request: &Message<'_>) -> Result<Self, Fault> {
        let params = request.params.as_ref().ok_or_else(|| {
            Fault::invalid_params(
                "The `params`, their `arguments` and `_meta` must be objects, and a `name` text",
            )
        })?;
        let meta = params.meta.as_ref();
        let claimed = meta.and_then(|meta| meta.version.as_deref());
        match claimed {
            Some(claimed) => expect(headers, VERSION, claimed)?,
            None if request.method == "initialize" => return Ok(Self::WithHandshake),
            None => {}
        }
        let Some(version) = headers.get(VERSION) else { return Ok(Self::WithHandshake) };
        match VERSIONS.iter().position(|known| version == known) {
            Some(0) => {}
            Some(_) => return Ok(Self::WithHandshake),
            None => {
                let requested = quoted(&String::from_utf8_lossy(version.as_bytes()));
                return Err(Fault::new(-32022, "Unsupported protocol version")
                    .with_data(json!({ "supported": VERSIONS, "requested": requested })));
            }
        }
        if claimed.is_none() || !meta.and_then(|meta| meta.capabilities).is_some_and(is_object) {
            return Err(Fault::invalid_params(
                "`_meta` must have `io.modelcontextprotocol/protocolVersion` and \
                 `io.modelcontextprotocol/clientCapabilities`",
            ));
        }
        expect(headers, "Mcp-Method", &request.method)?;
        if let Some(name) = request.name().filter(|_| request.method == "tools/call") {
            expect(headers, "Mcp-Name", name)?;
        }
        Ok(Self::Stateless)
    }

    /// The members that say how a result may be kept. It can change with each caller and release.
    pub(super) const fn caching(self) -> &'static str {
        match self {
            Self::WithHandshake => "",
            Self::Stateless => r#","ttlMs":0,"cacheScope":"private""#,
        }
    }

    pub(super) fn unknown_method(self) -> Fault {
        // With a handshake, a 404 would say that a session has ended.
        let status = if self == Self::Stateless { StatusCode::NOT_FOUND } else { StatusCode::OK };
        Fault::new(-32601, "Method not found").with_status(status)
    }
}

/// Gateways go by the headers, so those must say what the body does.
fn expect(headers: &HeaderMap, name: &str, in_body: &str) -> Result<(), Fault> {
    let mut lines = headers.get_all(name).iter().map(|line| line.as_bytes().trim_ascii());
    let agrees =
        |line: &[u8]| match line.strip_prefix(b"=?base64?").and_then(|it| it.strip_suffix(b"?=")) {
            Some(encoded) if name == "Mcp-Name" => {
                STANDARD.decode(encoded).is_ok_and(|text| text == in_body.as_bytes())
            }
            _ => line == in_body.as_bytes(),
        };
    match lines.next().is_some_and(agrees) && lines.next().is_none() {
        true => Ok(()),
        false => Err(Fault::new(-32020, format!("Send one {name} header that matches the body"))),
    }
}
