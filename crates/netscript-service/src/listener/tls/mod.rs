//! HTTPS: the handshake, and the protocol that it settles on.

mod config;
mod http2;
mod stream;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use config::Tls;

use super::Connections;
use super::socket::Socket;

/// How long a handshake outlasts the start of shutdown.
const HANDSHAKE_GRACE: Duration = Duration::from_secs(1);

impl Connections {
    pub(super) async fn serve_tls(self: Arc<Self>, tls: Tls, socket: Socket, peer: SocketAddr) {
        let handshake = tokio::select! {
            handshake = tls.0.accept(socket) => handshake,
            () = tokio::time::sleep(self.header_read_timeout) => return,
            () = self.stopping_for(HANDSHAKE_GRACE) => return,
        };
        match handshake {
            Ok(stream) if stream.get_ref().1.alpn_protocol() == Some(config::HTTP_2) => {
                self.serve_http2(stream, peer).await;
            }
            Ok(stream) => self.serve_http1(stream, peer).await,
            Err(error) => tracing::debug!(error = error.to_string(), "TLS handshake failed"),
        }
    }
}
