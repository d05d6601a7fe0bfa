//! Both ends of NATS JetStream.

mod sink;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod source;

use std::time::Duration;

use async_nats::{ConnectOptions, ServerAddr, jetstream};

pub use self::sink::NatsSink;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use self::source::NatsSource;
use crate::SetupError;

/// Carries the key that orders an event, percent-encoded.
const KEY_HEADER: &str = "Netscript-Key";

/// A silent connection is given up after three of these. The client's own is a minute.
const PING_INTERVAL: Duration = Duration::from_secs(2);

async fn connect(url: &str, subject_prefix: &str) -> Result<jetstream::Context, SetupError> {
    let error = |problem| SetupError::new("relay", problem);
    error("invalid NATS subject prefix").unless(is_subject(subject_prefix))?;
    let server: ServerAddr = url.parse().map_err(|_| error("invalid NATS URL"))?;
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let options = match (server.username(), server.password()) {
        (Some(user), Some(password)) => {
            ConnectOptions::with_user_and_password(decode(user), decode(password))
        }
        (Some(token), None) => ConnectOptions::with_token(decode(token)),
        (None, _) => ConnectOptions::new(),
    };
    // Whatever the URL's scheme, since a server can ask for TLS.
    netscript_outbound::ensure_crypto_provider();
    let client =
        options.ping_interval(PING_INTERVAL).retry_on_initial_connect().connect(server).await;
    let client = client.map_err(|_| error("the NATS client failed to start"))?;
    Ok(jetstream::new(client))
}

/// Whether `text` names one subject, with no wildcard.
fn is_subject(text: &str) -> bool {
    !text.contains(|c: char| c.is_whitespace() || c.is_control())
        && text.split('.').all(|token| !matches!(token, "" | "*" | ">"))
}
