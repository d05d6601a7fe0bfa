//! The rules for strings that are stored outside JSON.

use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

/// Whether `text` has a length in `bytes` and no NUL, which PostgreSQL cannot store.
pub(crate) fn is_storable(text: &str, bytes: RangeInclusive<usize>) -> bool {
    bytes.contains(&text.len()) && !text.contains('\0')
}

pub(crate) fn is_bounded(text: &str) -> bool {
    is_storable(text, 1..=256)
}

/// Whether `text` is bounded and more than white space.
pub(crate) fn is_label(text: &str) -> bool {
    is_bounded(text) && !text.trim().is_empty()
}

pub(crate) fn is_lower_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// `text` itself if it is bounded, and else its hash: for a name that only has to be told apart.
pub(crate) fn bounded_name(text: &str) -> String {
    if is_bounded(text) { text.to_owned() } else { sha256(text) }
}

pub(crate) fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
