//! Contracts, values and validation.

mod calls;
mod inputs;
mod mistakes;
mod schemas;
