//! Whether a receipt with another hash is for the same request after all.
//!
//! TypeScript hashes the fields that were sent, where serde writes `null` for one that was not, or
//! leaves out a `null` that was. A receipt keeps only the hash, so the spellings that mean the
//! same are hashed in turn, the likeliest first. New receipts always get serde's spelling.

mod optional;
mod placement;
mod search;
mod skipped;

use self::optional::Evidence;
use self::placement::Placement;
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
    let printed = CanonicalJson::encode(&fingerprint)?;
    let placement = Placement::of(printed.as_value(), whole.as_value());
    let sent = envelope.sent_input.as_ref().and_then(|read| read());
    let evidence = Evidence {
        fingerprint: printed.as_value().clone(),
        set_in_fingerprint: without_unset(&fingerprint)?,
        input: &placement.align(whole.as_value().clone()),
        set_in_input: placement.align(without_unset(input)?),
        sent: sent.map(|sent| placement.align(sent)),
        key_field: envelope.key_field,
    };
    let mut tried = Vec::new();
    // Before a procedure named its key's field, that field was hashed like any other.
    for (restores, hashes_key) in [(true, false), (false, false), (true, true), (false, true)] {
        let material = material::<C>(envelope, scope, &fingerprint, |print| {
            if let Some(sent) = evidence.sent.as_ref().filter(|_| restores) {
                skipped::restore(print, evidence.input, sent);
            }
            if !hashes_key {
                remove_key(print, whole.as_value(), envelope);
            }
        })?;
        if !tried.contains(&material) {
            let optional = evidence.optional(members(material.as_value())?)?;
            if search::finds(&wanted, material.as_str(), &optional) {
                return Ok(true);
            }
            tried.push(material);
        }
    }
    Ok(false)
}
