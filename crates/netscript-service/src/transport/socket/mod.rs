//! oRPC's WebSocket link: many calls on one connection, each of which the invoker judges alone.
//!
//! ```text
//! reader -> session -> calls -> call -> Invoker
//!              |         |
//!              +---------+----> outbox
//! ```
//!
//! A socket is one task, which also runs its calls. The framing is ours because WebSocket
//! libraries keep buffers as large as the largest message, outside the memory budget.

mod call;
mod caller;
mod calls;
mod frame;
mod origin;
mod outbox;
mod reader;
mod session;
#[cfg(test)]
mod tests;
mod upgrade;
mod watch;

use std::time::Duration;

use netscript_core::wire::rpc::socket::MAX_HEAD_BYTES;

pub(super) use upgrade::accept;

use super::http::cors::CorsPolicy;
use crate::auth::AuthPolicy;
use crate::logging::LoggerOptions;
use crate::operations::lifecycle::FOREVER;
use crate::{ConfigError, WebSocketOptions};

/// What all the sockets of a service share.
pub(crate) struct Sockets {
    options: WebSocketOptions,
    max_message: usize,
    cors: Option<CorsPolicy>,
    logger: Option<LoggerOptions>,
    is_guarded_by_host: bool,
    has_layers: bool,
}

impl Sockets {
    pub(crate) fn new(
        mut options: WebSocketOptions,
        largest_body: usize,
        auth: &AuthPolicy,
        cors: Option<CorsPolicy>,
        logger: Option<LoggerOptions>,
        has_layers: bool,
    ) -> Result<Self, ConfigError> {
        if options.max_calls == 0
            || options.ping_interval.is_zero()
            || options.max_age == Some(Duration::ZERO)
        {
            return Err(ConfigError::new(
                "a WebSocket's max_calls, ping_interval and max_age must be positive",
            ));
        }
        options.ping_interval = options.ping_interval.min(FOREVER);
        options.max_age = options.max_age.map(|age| age.min(FOREVER));
        Ok(Self {
            options,
            max_message: largest_body.saturating_add(MAX_HEAD_BYTES),
            cors,
            logger,
            is_guarded_by_host: auth.is_left_to_a_host(),
            has_layers,
        })
    }
}
