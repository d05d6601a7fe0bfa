//! Overload, hung calls and crowds. What needs a process of its own is in the interop tests.

mod connections;
mod crowds;
mod memory;
mod timeouts;
