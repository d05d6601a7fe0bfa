//! From a request's data to a validated Rust value.
//!
//! There are two paths. [`direct`] reads JSON straight into the value, and can only accept.
//! Whatever it declines is parsed into a [`Node`] tree and judged by [`checked`], which also
//! reads queries and forms.

mod adaptors;
mod check;
mod clean;
mod direct;
mod doubler;
mod number;
mod probe;
mod refusal;
mod rehearsal;
mod tally;
mod unchecked;

use serde::de::DeserializeOwned;

pub(crate) use check::check_output;
pub(crate) use direct::direct;
pub(crate) use number::is_digits;
pub(crate) use rehearsal::rehearse;
pub(crate) use unchecked::unchecked;

use crate::Error;
use crate::json::Node;
use crate::schema::{ShapeId, Shapes};

/// What an input has to fit.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) shapes: &'a Shapes,
    pub(crate) shape: ShapeId,
    /// Whether JSON strings are converted to the declared type, as on REST.
    pub(crate) coerce: bool,
}

/// Validates a tree that was parsed from `size` bytes, and builds the value.
pub(crate) fn checked<T: DeserializeOwned>(
    target: Target<'_>,
    input: &Node<'_>,
    size: usize,
) -> Result<T, Error> {
    let (clean, is_in_doubt) = check::check(target, input, size).map_err(Error::invalid)?;
    let built = match is_in_doubt {
        true => probe::build(clean),
        false => T::deserialize(clean).map_err(|refusal| refusal.0),
    };
    built.map_err(|issue| Error::invalid([issue]))
}
