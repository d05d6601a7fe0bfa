use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Executed, Idempotency};
use crate::command::is_same_request;
use crate::store::{ReceiptClaim, StoredReceipt};
use crate::text::{is_bounded, is_lower_hex};
use crate::{CanonicalJson, CodecError, CodecPhase, Command, Envelope, Failure, FailureKind};

/// The first answer, from a receipt that is trusted no further than it can be checked.
pub(super) fn replay<T: Serialize + DeserializeOwned>(
    receipt: StoredReceipt,
    claim: &ReceiptClaim,
) -> Result<Executed<T>, Failure> {
    let corrupt = || Failure::from(FailureKind::ReceiptCorrupt);
    let is_sound = is_bounded(&receipt.id)
        && is_bounded(&receipt.correlation_id)
        && receipt.command_version >= 1
        && is_lower_hex(&receipt.request_hash, 64)
        && receipt.completed_at.is_some();
    let response = receipt.response_json.as_deref().filter(|_| is_sound).ok_or_else(corrupt)?;
    if !receipt.answers(claim) {
        return Err(FailureKind::IdempotencyKeyReuse.into());
    }
    let response = CanonicalJson::parse(response).map_err(|error| corrupt().caused_by(error))?;
    Ok(Executed {
        value: response.decode_stored().map_err(undecodable)?,
        idempotency: Idempotency::Replayed,
        correlation_id: receipt.correlation_id,
        records: (0, 0),
    })
}

/// The first answer, if a receipt with another hash is for another spelling of this request.
pub(super) fn replay_respelled<C: Command>(
    receipt: StoredReceipt,
    claim: &ReceiptClaim,
    command: &C,
    envelope: &Envelope,
    input: &C::Input,
) -> Result<Executed<C::Output>, Failure> {
    let is_same = receipt.command_version == claim.command_version
        && is_same_request(command, envelope, input, &claim.scope, &receipt.request_hash)
            .unwrap_or(false);
    if !is_same {
        return Err(FailureKind::IdempotencyKeyReuse.into());
    }
    replay(StoredReceipt { request_hash: claim.request_hash.clone(), ..receipt }, claim)
}

pub(super) fn undecodable(error: CodecError) -> Failure {
    Failure::codec(CodecPhase::ResponseDecode, error)
}
