//! What makes two requests the same. The hashes are shared with TypeScript services.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Command, Envelope};
use crate::limit::unencodable;
use crate::text::is_bounded;
use crate::{CanonicalJson, CodecPhase, Failure};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) scope: String,
    pub(crate) request_hash: String,
    pub(crate) key_hash: Option<String>,
    /// About how much memory the input holds.
    pub(crate) input_bytes: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Material<'a, F> {
    actor: ActorMaterial<'a>,
    command: &'a str,
    definition_version: u32,
    expected_version: Option<&'a str>,
    input: F,
    scope: &'a str,
}

#[derive(Serialize)]
struct ActorMaterial<'a> {
    kind: &'a str,
    subject: &'a str,
}

impl Identity {
    /// Validates the request, then calls the command's `scope` and `fingerprint` once each.
    pub(crate) fn of<C: Command>(
        command: &C,
        envelope: &Envelope,
        input: &C::Input,
    ) -> Result<Self, Failure> {
        let refused = |error| unencodable(CodecPhase::Fingerprint, error);
        envelope.validate(&C::DEFINITION)?;
        let input_bytes = CanonicalJson::encode(input).map_err(refused)?.parsed_size();

        let actor = envelope.actor();
        let scope = command.scope(input, actor);
        if !is_bounded(&scope) {
            return Err(Failure::codec(
                CodecPhase::Fingerprint,
                "a scope is 1 to 256 bytes without NUL",
            ));
        }
        let material = Material {
            actor: ActorMaterial { kind: actor.kind(), subject: actor.subject() },
            command: C::DEFINITION.name(),
            definition_version: C::DEFINITION.version(),
            expected_version: envelope.expected_version(),
            input: command.fingerprint(input),
            scope: &scope,
        };
        let request_hash = sha256(CanonicalJson::encode(&material).map_err(refused)?.as_str());
        Ok(Self { scope, request_hash, key_hash: envelope.key.as_deref().map(sha256), input_bytes })
    }
}

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
