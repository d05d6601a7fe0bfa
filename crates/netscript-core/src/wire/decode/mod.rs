//! From a request's data to a validated Rust value.
//!
//! There are two paths. [`direct`] reads JSON straight into the value, and can only accept.
//! Whatever it declines is parsed into a [`Node`] tree and judged by [`checked`], which also
//! reads queries and forms.

mod adaptors;
mod check;
mod clean;
mod direct;
mod number;
mod unchecked;

use serde::de::DeserializeOwned;

pub(crate) use direct::direct;
pub(crate) use number::is_digits;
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
    let clean = check::check(target, input, size).map_err(Error::invalid)?;
    T::deserialize(clean).map_err(|refusal| Error::invalid([refusal.0]))
}
