use std::task::{Context, Poll};

/// A connection's place at the listener, for a protocol that takes the connection over. It is in
/// the extensions of a request to upgrade.
pub(crate) trait Seat: Send + Sync {
    /// The connection keeps its place, however many want one.
    fn keep(&self);

    /// The connection is idle. Resolves if another needs its place.
    fn poll_needed(&self, task: &mut Context<'_>) -> Poll<()>;
}
