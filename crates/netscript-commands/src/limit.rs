//! Says which limit a command has passed, in words that its caller may read.

use std::fmt;

use crate::json::Bound;
use crate::{CodecError, CodecPhase, Failure};

/// The cause of a failure that [`Failure::exceeded_limit`] reports.
#[derive(Debug)]
pub(crate) struct Exceeded(pub(crate) String);

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Exceeded {}

impl Exceeded {
    /// The limit behind `error`, if there is one.
    pub(crate) fn of(phase: CodecPhase, error: &CodecError) -> Option<Self> {
        let subject = match phase {
            CodecPhase::Fingerprint => "The command's input",
            CodecPhase::SideRecord => "An event or an audit record of the command",
            CodecPhase::ResponseEncode | CodecPhase::ResponseDecode => "The command's output",
        };
        // An input is hashed inside an object, which takes a level and 16 items.
        let limit = match (error.bound()?, phase == CodecPhase::Fingerprint) {
            (Bound::Depth, true) => "63 levels",
            (Bound::Depth, false) => "64 levels",
            (Bound::Items, true) => "9,984 values and keys",
            (Bound::Items, false) => "10,000 values and keys",
            (Bound::Bytes, _) => "1 MiB",
        };
        Some(Self(format!("{subject} exceeds the limit of {limit}")))
    }

    pub(crate) fn records(limit: usize, unit: &str) -> Self {
        Self(format!("The command's records exceed the limit of {limit} {unit}"))
    }
}

/// The failure of a value that could not be encoded.
pub(crate) fn unencodable(phase: CodecPhase, error: CodecError) -> Failure {
    match Exceeded::of(phase, &error) {
        Some(exceeded) => Failure::codec(phase, exceeded),
        None => Failure::codec(phase, error),
    }
}
