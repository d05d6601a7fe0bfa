//! Telling callers of another version of the protocol from those of this one.

use http::HeaderMap;
use memchr::memmem;
use serde_json::json;

use crate::Error;
use crate::contract::PROTOCOL_UNSUPPORTED;
use crate::wire::{Format, Protocol, RawInput};

/// The header in which NetScript's SDK names its protocol.
pub const HEADER: &str = "X-NetScript-RPC-Protocol";

const OURS: &str = "orpc-v1";
const NEXT: &str = "orpc-v2";

/// The refusal of a request whose headers show another protocol.
pub fn refusal(headers: &HeaderMap) -> Option<Error> {
    let mut named = headers.get_all("x-netscript-rpc-protocol").iter();
    match named.find(|name| *name != OURS) {
        Some(name) => Some(unsupported(&String::from_utf8_lossy(name.as_bytes()))),
        None => headers.contains_key("orpc-batch").then(next_version),
    }
}

pub(super) fn next_version() -> Error {
    unsupported(NEXT)
}

fn unsupported(received: &str) -> Error {
    let caller = if received == NEXT { "oRPC 2" } else { "another protocol" };
    Error::new(PROTOCOL_UNSUPPORTED)
        .with_status(426)
        .with_message(format!("This service speaks oRPC 1, and the caller speaks {caller}"))
        .with_data(json!({ "expectedProtocol": OURS, "receivedProtocol": received }))
}

impl RawInput {
    /// Refuses a call by its headers, or by the named tags of oRPC 2, ahead of any middleware.
    pub(crate) fn check_version(&self, format: &Format, headers: &HeaderMap) -> Result<(), Error> {
        if self.protocol != Protocol::Rpc {
            return Ok(());
        }
        // Only a call that looks as oRPC 2 writes it is read twice. Decoding refuses any other.
        let looks_named = match &self.body {
            Some(body) => memmem::find(body, br#""meta":[[""#).is_some(),
            None => self.uri.query().is_some_and(|query| query.contains("%5B%5B%22")),
        };
        let by_tags = || self.read(format, headers, None, |_| Ok(())).err();
        let error = refusal(headers).or_else(|| looks_named.then(by_tags)?);
        error.filter(|error| error.code() == PROTOCOL_UNSUPPORTED).map_or(Ok(()), Err)
    }
}
