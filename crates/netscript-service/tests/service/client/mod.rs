//! The typed client: in memory, over loopback, and against a real oRPC server.

mod answers;
#[cfg(feature = "client")]
mod browser;
#[cfg(feature = "client")]
mod credentials;
mod generated;
#[cfg(feature = "client")]
mod http;
#[cfg(feature = "client")]
mod loopback;
#[cfg(feature = "client")]
mod orpc;
#[cfg(feature = "client")]
mod retries;
mod wire;

use std::fmt::Debug;

use netscript_service::client::{ClientError, TransportErrorKind};

/// The kind and the text of the transport error that `result` must be.
#[track_caller]
fn failure<T: Debug, E>(result: Result<T, ClientError<E>>) -> (TransportErrorKind, String) {
    match result {
        Err(ClientError::Transport(error)) => (error.kind(), error.to_string()),
        other => panic!("not a transport error: {other:?}"),
    }
}
