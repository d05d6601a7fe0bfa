use std::io;

use futures_util::future::BoxFuture;

/// Starts to listen for the signals that ask a process to stop, and gives the first one's name.
pub(super) fn first(is_wanted: bool) -> io::Result<BoxFuture<'static, &'static str>> {
    if !is_wanted {
        return Ok(Box::pin(std::future::pending()));
    }
    #[cfg(unix)]
    let (mut interrupt, mut other, other_name) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, "SIGTERM")
    };
    #[cfg(windows)]
    let (mut interrupt, mut other, other_name) = {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        (ctrl_c()?, ctrl_break()?, "SIGBREAK")
    };
    Ok(Box::pin(async move {
        tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = other.recv() => other_name,
        }
    }))
}
