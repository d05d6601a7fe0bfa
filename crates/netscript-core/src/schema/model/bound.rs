use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::JsonType;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Lower,
    Upper,
}

/// A limit on a number, or on the size of a string, an array or an object.
#[derive(Clone)]
pub(crate) struct Bound {
    pub(crate) on: JsonType,
    pub(crate) side: Side,
    pub(crate) value: Number,
    pub(crate) is_exclusive: bool,
}

impl Bound {
    /// The keywords of the lower and the upper bound, and whether they are exclusive.
    pub(crate) const KEYWORDS: [(JsonType, [&str; 2], bool); 5] = [
        (JsonType::Number, ["minimum", "maximum"], false),
        (JsonType::Number, ["exclusiveMinimum", "exclusiveMaximum"], true),
        (JsonType::String, ["minLength", "maxLength"], false),
        (JsonType::Array, ["minItems", "maxItems"], false),
        (JsonType::Object, ["minProperties", "maxProperties"], false),
    ];

    pub(super) fn all_in(json: &Value) -> Vec<Self> {
        let pairs = Self::KEYWORDS.into_iter().flat_map(|(on, keywords, is_exclusive)| {
            [Side::Lower, Side::Upper].map(|side| {
                let value = json[keywords[side as usize]].as_number()?.clone();
                Some(Self { on, side, value, is_exclusive })
            })
        });
        pairs.flatten().collect()
    }

    /// `Greater` if it allows less than `other`, which is on the same side.
    pub(crate) fn strictness(&self, other: &Self) -> Ordering {
        let order = match self.value.as_i128().zip(other.value.as_i128()) {
            Some((ours, theirs)) => Some(ours.cmp(&theirs)),
            None => self.value.as_f64().partial_cmp(&other.value.as_f64()),
        };
        let order = order.unwrap_or(Ordering::Equal);
        let order = if self.side == Side::Lower { order } else { order.reverse() };
        order.then(self.is_exclusive.cmp(&other.is_exclusive))
    }

    /// The last integer that it allows.
    pub(crate) fn last_integer(&self) -> Option<i128> {
        let rounds_up = (self.side == Side::Lower) != self.is_exclusive;
        let round = if rounds_up { f64::ceil } else { f64::floor };
        let whole = self.value.as_i128().or_else(|| Some(round(self.value.as_f64()?) as i128))?;
        let inwards = if self.side == Side::Lower { 1 } else { -1 };
        Some(whole.saturating_add(if self.is_exclusive { inwards } else { 0 }))
    }
}
