//! Contracts, values and validation.

mod calls;
mod documents;
mod inputs;
mod mistakes;
mod schemas;
