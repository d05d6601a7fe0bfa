//! The rules for strings that are stored outside JSON.

use std::ops::RangeInclusive;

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
