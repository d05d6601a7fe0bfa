//! Commands that take effect once.

pub use netscript_commands::*;
