use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

use super::Budget;

/// How long a peer that holds memory may stall while that is short.
const TIGHT_PATIENCE: Duration = Duration::from_secs(2);

/// Notices when a peer makes no progress. It costs nothing until something has to wait.
pub(crate) struct Stall {
    patience: Duration,
    /// Set if the peer holds a part of it.
    pub(crate) budget: Option<Arc<Budget>>,
    waiting: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl Stall {
    pub(crate) const fn new(patience: Duration) -> Self {
        Self { patience, budget: None, waiting: None }
    }

    /// Passes on the result of a poll, or gives `None` once it has been pending for too long.
    #[inline]
    pub(crate) fn watch<T>(&mut self, polled: Poll<T>, task: &mut Context<'_>) -> Poll<Option<T>> {
        if polled.is_ready() {
            self.waiting = None;
            return polled.map(Some);
        }
        self.wait(task).map(|()| None)
    }

    fn wait(&mut self, task: &mut Context<'_>) -> Poll<()> {
        let step =
            if self.budget.is_some() { TIGHT_PATIENCE.min(self.patience) } else { self.patience };
        let (end, timer) = self.waiting.get_or_insert_with(|| {
            let now = Instant::now();
            (now + self.patience, Box::pin(sleep_until(now + step)))
        });
        loop {
            ready!(timer.as_mut().poll(task));
            if timer.deadline() >= *end || self.budget.as_ref().is_some_and(|it| it.is_tight()) {
                return Poll::Ready(());
            }
            let next = (timer.deadline() + step).min(*end);
            timer.as_mut().reset(next);
        }
    }
}
