//! Commands behind procedures.
