//! What makes two requests the same. The hashes are shared with TypeScript services.

use serde::Serialize;
use serde_json::Value;

use super::{Command, Envelope};
use crate::limit::unencodable;
use crate::text::{is_bounded, sha256};
use crate::{CanonicalJson, CodecError, CodecPhase, Failure};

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
        let whole = CanonicalJson::encode(input).map_err(refused)?;

        let scope = command.scope(input, envelope.actor());
        if !is_bounded(&scope) {
            return Err(Failure::codec(
                CodecPhase::Fingerprint,
                "a scope is 1 to 256 bytes without NUL",
            ));
        }
        let material = material::<C>(envelope, &scope, command.fingerprint(input), |print| {
            remove_key(print, whole.as_value(), envelope);
        });
        Ok(Self {
            scope,
            request_hash: sha256(material.map_err(refused)?.as_str()),
            key_hash: envelope.key.as_deref().map(sha256),
            input_bytes: whole.parsed_size(),
        })
    }
}

/// What is hashed. `edit` may change the fingerprint, which is its member `input`.
pub(super) fn material<C: Command>(
    envelope: &Envelope,
    scope: &str,
    fingerprint: impl Serialize,
    edit: impl FnOnce(&mut Value),
) -> Result<CanonicalJson, CodecError> {
    let actor = envelope.actor();
    let material = Material {
        actor: ActorMaterial { kind: actor.kind(), subject: actor.subject() },
        command: C::DEFINITION.name(),
        definition_version: C::DEFINITION.version(),
        expected_version: envelope.expected_version(),
        input: fingerprint,
        scope,
    };
    CanonicalJson::encode_edited(&material, |material| edit(&mut material["input"]))
}

/// Takes the key's field out of a fingerprint: at the top, or one level down if that wraps the
/// caller's input.
pub(super) fn remove_key(fingerprint: &mut Value, input: &Value, envelope: &Envelope) {
    let Some(name) = envelope.key_field else { return };
    let remove = |holder: &mut Value| {
        if holder.get(name).is_some_and(|it| it.is_null() || it.as_str() == envelope.key.as_deref())
        {
            holder.as_object_mut().and_then(|holder| holder.remove(name));
        }
    };
    // What stands beside the key's field is the caller's data, whatever it holds.
    let beside = input.as_object().filter(|input| input.contains_key(name));
    let may_wrap = |part: &&mut Value| {
        part.get(name).is_some() && !beside.is_some_and(|it| it.values().any(|data| data == *part))
    };
    match fingerprint {
        Value::Array(parts) => parts.iter_mut().filter(may_wrap).for_each(remove),
        Value::Object(parts) => parts.values_mut().filter(may_wrap).for_each(remove),
        _ => {}
    }
    remove(fingerprint);
}
