use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};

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
    for (stream, peer) in close(listener) {
        connections.spawn(stream, peer);
    }
    connections.app.lifecycle().note_port_closed();
}

/// Gives the connections that the system has already accepted, whose clients may have sent a request.
fn close(listener: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    // Tokio would report only those that it has been told of so far.
    let Ok(listener) = listener.into_std() else { return Vec::new() };
    let waiting: Vec<_> =
        std::iter::from_fn(|| listener.accept().ok()).take(BACKLOG as usize).collect();
    drop(listener);
    let register = |(stream, peer): (std::net::TcpStream, _)| {
        stream.set_nonblocking(true).ok()?;
        Some((TcpStream::from_std(stream).ok()?, peer))
    };
    waiting.into_iter().filter_map(register).collect()
}
