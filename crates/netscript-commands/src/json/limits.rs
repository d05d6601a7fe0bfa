use std::fmt;

use super::CodecError;
use crate::SetupError;

/// Bounds on canonical JSON. The default is also the ceiling: depth 64, 10,000 items and 1 MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonLimits {
    pub(super) depth: usize,
    pub(super) items: usize,
    pub(super) bytes: usize,
}

impl JsonLimits {
    /// Tighter limits on nested containers, on values and keys, and on the length of the text.
    ///
    /// Fails if one is zero or above its ceiling.
    pub fn new(depth: usize, items: usize, bytes: usize) -> Result<Self, SetupError> {
        let ceiling = Self::default();
        let pairs = [(depth, ceiling.depth), (items, ceiling.items), (bytes, ceiling.bytes)];
        SetupError::new("codec", "limits may only tighten protocol safeguards")
            .unless(pairs.iter().all(|&(limit, ceiling)| (1..=ceiling).contains(&limit)))?;
        Ok(Self { depth, items, bytes })
    }
}

impl Default for JsonLimits {
    fn default() -> Self {
        Self { depth: 64, items: 10_000, bytes: 1 << 20 }
    }
}

/// The one of the limits that a value went past.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    Depth,
    Items,
    Bytes,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Depth => "nested too deeply",
            Self::Items => "too many items",
            Self::Bytes => "too many bytes",
        })
    }
}

impl std::error::Error for Bound {}

/// What is left of the limits while a value is walked.
pub(super) struct Budget(pub(super) JsonLimits);

impl Budget {
    /// Counts a value or key that takes at least `bytes`.
    pub(super) fn item(&mut self, bytes: usize) -> Result<(), CodecError> {
        spend(&mut self.0.items, 1, Bound::Items)?;
        spend(&mut self.0.bytes, bytes, Bound::Bytes)
    }

    pub(super) fn open(&mut self) -> Result<(), CodecError> {
        self.item(2)?;
        spend(&mut self.0.depth, 1, Bound::Depth)
    }

    pub(super) fn close(&mut self) {
        self.0.depth += 1;
    }
}

fn spend(left: &mut usize, amount: usize, bound: Bound) -> Result<(), CodecError> {
    *left = left.checked_sub(amount).ok_or_else(|| CodecError::invalid(bound))?;
    Ok(())
}
