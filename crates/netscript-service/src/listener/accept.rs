use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpSocket, lookup_host};

use super::Connections;

const BACKLOG: u32 = 4096;

/// How long to wait for descriptors or memory to come free.
const PAUSE: Duration = Duration::from_millis(100);

pub(super) async fn bind(hostname: &str, port: u16) -> io::Result<TcpListener> {
    let mut outcome = Err(io::Error::other("the hostname has no address"));
    for address in lookup_host((hostname.trim_matches(['[', ']']), port)).await? {
        outcome = outcome.or_else(|_| listen(address));
    }
    outcome
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let another process take the port over.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(super) async fn until_shutdown(listener: TcpListener, connections: Arc<Connections>) {
    let accept = async {
        let mut is_failing = false;
        loop {
            let error = match listener.accept().await {
                Ok((stream, peer)) => {
                    is_failing = false;
                    connections.spawn(stream, peer);
                    continue;
                }
                Err(error) => error,
            };
            if !matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) {
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::error!(
                        error = error.to_string(),
                        "Connections cannot be accepted for now"
                    );
                }
                tokio::time::sleep(PAUSE).await;
            }
        }
    };
    tokio::select! {
        () = accept => {}
        () = connections.app.lifecycle().stopping() => {}
    }
    // The system has already accepted these, and their clients may have sent a request.
    let waiting = || tokio::task::unconstrained(listener.accept()).now_or_never()?.ok();
    for (stream, peer) in std::iter::from_fn(waiting).take(BACKLOG as usize) {
        connections.spawn(stream, peer);
    }
}
