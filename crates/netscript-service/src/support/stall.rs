use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Sleep, sleep};

/// Notices when a peer makes no progress. It costs nothing until something has to wait.
pub(crate) struct Stall {
    patience: Duration,
    timer: Option<Pin<Box<Sleep>>>,
}

impl Stall {
    pub(crate) const fn new(patience: Duration) -> Self {
        Self { patience, timer: None }
    }

    /// Passes on the result of a poll, or gives `None` once it has been pending for too long.
    #[inline]
    pub(crate) fn watch<T>(&mut self, polled: Poll<T>, task: &mut Context<'_>) -> Poll<Option<T>> {
        if polled.is_ready() {
            self.timer = None;
            return polled.map(Some);
        }
        let timer = self.timer.get_or_insert_with(|| Box::pin(sleep(self.patience)));
        timer.as_mut().poll(task).map(|()| None)
    }
}
