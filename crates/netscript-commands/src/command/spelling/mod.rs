//! Whether a receipt with another hash is for the same request after all.
//!
//! TypeScript hashes the fields that were sent, where serde writes `null` for one that was not, or
//! leaves out a `null` that was. A receipt keeps only the hash, so the spellings that mean the
//! same are hashed in turn, the likeliest first. New receipts always get serde's spelling.

mod optional;
mod search;

use serde_json::Value;

use self::optional::Evidence;
use super::identity::{material, remove_key};
use super::{Command, Envelope};
use crate::json::{members, without_unset};
use crate::{CanonicalJson, CodecError};

pub(crate) fn is_same_request<C: Command>(
    command: &C,
    envelope: &Envelope,
    input: &C::Input,
    scope: &str,
    stored_hash: &str,
) -> Result<bool, CodecError> {
    let Ok(wanted) = hex::decode(stored_hash) else { return Ok(false) };
    let fingerprint = command.fingerprint(input);
    let whole = CanonicalJson::encode(input)?;
    let evidence = Evidence {
        fingerprint: CanonicalJson::encode(&fingerprint)?.as_value().clone(),
        set_in_fingerprint: without_unset(&fingerprint)?,
        input: whole.as_value(),
        set_in_input: without_unset(input)?,
        sent: envelope.sent_input.as_ref().and_then(|read| read()),
        key_field: envelope.key_field,
    };
    let mut tried = None;
    // Before a procedure named its key's field, that field was hashed like any other.
    for hashes_key in [false, true] {
        let material = material::<C>(envelope, scope, &fingerprint, |print| {
            if let Some(sent) = &evidence.sent {
                add_sent_nulls(print, sent);
            }
            if !hashes_key {
                remove_key(print, evidence.input, envelope);
            }
        })?;
        if tried.as_ref() != Some(&material) {
            let optional = evidence.optional(members(material.as_value())?)?;
            if search::finds(&wanted, material.as_str(), &optional) {
                return Ok(true);
            }
        }
        tried = Some(material);
    }
    Ok(false)
}

/// Puts back each `null` that was sent, and that `skip_serializing_if` has left out.
fn add_sent_nulls(fingerprint: &mut Value, sent: &Value) {
    match (fingerprint, sent) {
        (Value::Object(members), Value::Object(sent)) => {
            for (key, sent) in sent {
                match members.get_mut(key) {
                    Some(member) => add_sent_nulls(member, sent),
                    None if sent.is_null() => drop(members.insert(key.clone(), Value::Null)),
                    None => {}
                }
            }
        }
        (Value::Array(items), Value::Array(sent)) => {
            items.iter_mut().zip(sent).for_each(|(item, sent)| add_sent_nulls(item, sent));
        }
        _ => {}
    }
}
