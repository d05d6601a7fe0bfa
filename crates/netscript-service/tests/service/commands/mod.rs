//! Commands behind procedures.

mod declaration;
mod envelope;
mod failures;
mod functions;
mod key_field;
mod notes;
mod quotes;
mod receipts;
mod relay;
