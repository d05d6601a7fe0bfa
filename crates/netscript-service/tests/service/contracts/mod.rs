//! Contracts, values and validation.
