//! The messages of oRPC's WebSocket link. Each is a JSON object with a call's id in `i`, its kind
//! in `t` and its payload in `p`.

mod incoming;
mod outgoing;

pub use incoming::{Incoming, MAX_HEAD_BYTES, MAX_ID_BYTES, Request, id_at_start};
pub use outgoing::Outgoing;

/// In a binary message, a multipart body follows this byte, which UTF-8 never has.
const DELIMITER: u8 = 0xFF;
