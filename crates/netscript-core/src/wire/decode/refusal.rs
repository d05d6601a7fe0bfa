use std::fmt::{self, Display};

use serde::de;

use super::tally::Tally;
use crate::{Issue, PathSegment};

/// A Rust type's objection to a value that its schema allowed.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) Issue);

impl Refusal {
    pub(super) fn under(mut self, parent: PathSegment) -> Self {
        self.0.nest_under(parent);
        self
    }
}

impl de::Error for Refusal {
    fn custom<T: Display>(message: T) -> Self {
        // Serde's messages quote the value, however long it is.
        let message: String = message.to_string().chars().take(300).collect();
        Tally::note(|tally| {
            tally.others += 1;
            tally.missing_variants += usize::from(message.starts_with("no variant of enum"));
            tally.lacks_128_bits |= message.ends_with("128 is not supported");
        });
        Self(Issue::new(message))
    }

    fn missing_field(field: &'static str) -> Self {
        Tally::note(|tally| {
            tally.others += 1;
            tally.missing_fields += 1;
        });
        Self(Issue::invalid_type("nonoptional", "is required").at(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Tally::note(|tally| tally.repeated_fields += 1);
        Self(Issue::new("is sent under two names").at(field))
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.message())
    }
}

impl std::error::Error for Refusal {}
