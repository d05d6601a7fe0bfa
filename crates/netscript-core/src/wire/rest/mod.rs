//! Procedures as plain HTTP.

mod brackets;
mod input;
mod output;

pub(super) use input::{input, params, wants_object};
pub(super) use output::reply;
