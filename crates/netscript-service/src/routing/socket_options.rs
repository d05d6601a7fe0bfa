use std::time::Duration;

/// How the RPC mount serves oRPC's WebSocket link.
///
/// ```
/// # use netscript_service::{RpcOptions, WebSocketOptions};
/// let rpc = RpcOptions::new().websocket_with(WebSocketOptions::new().max_calls(32));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WebSocketOptions {
    pub(crate) max_calls: usize,
    pub(crate) ping_interval: Duration,
    pub(crate) max_age: Option<Duration>,
}

impl WebSocketOptions {
    /// 256 calls at once on a socket, and a ping every 20 s.
    pub fn new() -> Self {
        Self { max_calls: 256, ping_interval: Duration::from_secs(20), max_age: None }
    }

    /// Bounds the calls and streams that one socket has open. A further call waits, and gets a
    /// 429 if none of them ends within a second.
    pub fn max_calls(self, max_calls: usize) -> Self {
        Self { max_calls, ..self }
    }

    /// Sets the time between pings. A peer that has not answered one by the next is dropped.
    pub fn ping_interval(self, ping_interval: Duration) -> Self {
        Self { ping_interval, ..self }
    }

    /// Closes each socket after this long, as at shutdown. The default is an hour where a gateway,
    /// a host or a tower layer may have judged the caller, since those see only the upgrade.
    /// Elsewhere there is none.
    pub fn max_age(self, max_age: Duration) -> Self {
        Self { max_age: Some(max_age), ..self }
    }
}

impl Default for WebSocketOptions {
    fn default() -> Self {
        Self::new()
    }
}
