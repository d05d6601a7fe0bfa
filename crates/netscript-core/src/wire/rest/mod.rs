//! Procedures as plain HTTP.

mod brackets;
mod headers;
mod input;
mod output;

pub(super) use input::{input, params, query_beside_body, wants_object};
pub(super) use output::reply;
