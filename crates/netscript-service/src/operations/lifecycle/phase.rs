use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, Waker};

use tokio::sync::Notify;

/// A point in a shutdown, which is reached once.
///
/// Every connection waits for two of these, and is polled for each of its requests. So unlike a
/// cancellation token, this takes no lock when it is polled again.
#[derive(Default)]
pub(super) struct Phase {
    is_reached: AtomicBool,
    waiters: Notify,
}

impl Phase {
    pub(super) fn reach(&self) {
        self.is_reached.store(true, Ordering::SeqCst);
        self.waiters.notify_waiters();
    }

    pub(super) fn is_reached(&self) -> bool {
        self.is_reached.load(Ordering::SeqCst)
    }

    pub(super) async fn reached(self: Arc<Self>) {
        // Made before the flag is read, it cannot miss the notification.
        let mut notified = pin!(self.waiters.notified());
        let mut registered: Option<Waker> = None;
        poll_fn(|task| {
            if self.is_reached() {
                return Poll::Ready(());
            }
            if registered.as_ref().is_some_and(|waker| waker.will_wake(task.waker())) {
                return Poll::Pending;
            }
            registered = Some(task.waker().clone());
            notified.as_mut().poll(task)
        })
        .await;
    }

    /// Runs `work`, and drops it when this phase is reached.
    pub(super) async fn cuts_off<T>(self: Arc<Self>, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.reached() => None,
            output = work => Some(output),
        }
    }
}
