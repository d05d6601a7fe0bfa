use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};

use super::Connections;
use super::seats::Seats;

const BACKLOG: u32 = 4096;

/// How long to wait for descriptors or memory to come free.
const PAUSE: Duration = Duration::from_millis(100);

/// Errors that are closer together than this are one incident, with one log line.
const CALM: Duration = Duration::from_secs(10);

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
    if address.is_ipv6() {
        // So that `::` serves both families, whatever the system's default.
        socket2::SockRef::from(&socket).set_only_v6(false)?;
    }
    // Connections inherit this. Without it, megabytes drain before a slow reader shows progress.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_notsent_lowat(128 << 10).unwrap_or_default();
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(super) async fn until_shutdown(listener: TcpListener, connections: Arc<Connections>) {
    let mut seats = Seats::new();
    let accept = async {
        let mut last_error: Option<Instant> = None;
        loop {
            seats.free_one().await;
            let error = match listener.accept().await {
                Ok((stream, peer)) => {
                    connections.spawn(stream, peer, seats.take());
                    continue;
                }
                Err(error) => error,
            };
            if !matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) {
                if last_error.replace(Instant::now()).is_none_or(|at| at.elapsed() > CALM) {
                    tracing::error!(
                        error = error.to_string(),
                        "Connections cannot be accepted for now"
                    );
                }
                seats.evict_some();
                tokio::time::sleep(PAUSE).await;
            }
        }
    };
    tokio::select! {
        () = accept => {}
        () = connections.app.lifecycle().stopping() => {}
    }
    for (stream, peer) in close(listener) {
        connections.spawn(stream, peer, seats.take());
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
