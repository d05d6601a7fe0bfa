//! Counts the errors that serde makes, because it swallows some: a flattened `Option` turns any
//! into `None`.

use std::cell::Cell;

thread_local! {
    static TALLY: Cell<Tally> = const { Cell::new(Tally::NONE) };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tally {
    /// Errors of the fast path.
    pub(super) declined: usize,
    pub(super) repeated_fields: usize,
    pub(super) others: usize,
    /// How many of the others are for a missing field.
    pub(super) missing_fields: usize,
    /// How many of the others are for a flattened enum that has none of its keys.
    pub(super) missing_variants: usize,
    /// Whether a 128-bit integer was asked of serde's buffer, which has none.
    pub(super) lacks_128_bits: bool,
}

impl Tally {
    const NONE: Self = Self {
        declined: 0,
        repeated_fields: 0,
        others: 0,
        missing_fields: 0,
        missing_variants: 0,
        lacks_128_bits: false,
    };

    /// What `deserialize` gives, and the errors that it made on the way.
    #[inline]
    pub(super) fn of<T>(deserialize: impl FnOnce() -> T) -> (T, Self) {
        TALLY.set(Self::NONE);
        (deserialize(), TALLY.get())
    }

    pub(super) fn note(change: impl FnOnce(&mut Self)) {
        let mut tally = TALLY.get();
        change(&mut tally);
        TALLY.set(tally);
    }

    pub(super) const fn wrong_values(self) -> usize {
        self.others - self.missing_fields
    }

    pub(super) const fn refusals(self) -> usize {
        self.repeated_fields + self.others
    }
}
