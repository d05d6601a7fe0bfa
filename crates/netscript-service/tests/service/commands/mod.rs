//! Commands behind procedures.

mod declaration;
mod envelope;
mod failures;
mod notes;
mod relay;
