//! The command, run as a user runs it. `scripts/check-cli` also compiles what it generates.

mod auth;
#[cfg(unix)]
mod dev;
mod diff;
#[cfg(unix)]
mod dockerfile;
mod new;
mod outbox;
mod secret;
mod service;
mod support;
