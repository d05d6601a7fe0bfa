//! HTTPS: the handshake, and the protocol that it settles on.

mod config;

use std::net::SocketAddr;
use std::sync::Arc;

pub use config::Tls;

use super::Connections;
use super::socket::Socket;

impl Connections {
    pub(super) async fn serve_tls(self: Arc<Self>, tls: Tls, socket: Socket, peer: SocketAddr) {
        let activity = Arc::clone(&socket.activity);
        match self.opening(tls.acceptor().accept(socket)).await {
            Some(Ok(stream)) if stream.get_ref().1.alpn_protocol() == Some(config::HTTP_2) => {
                self.serve_http2(stream, peer, activity).await;
            }
            Some(Ok(stream)) => self.serve_http1(stream, peer, activity).await,
            Some(Err(error)) => tracing::debug!(error = error.to_string(), "TLS handshake failed"),
            None => {}
        }
    }
}
