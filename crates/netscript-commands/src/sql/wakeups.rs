//! Tells a relay in this process of new work, so that it need not wait for its next poll.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures_util::{Stream, stream};
use tokio::sync::Notify;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Work {
    Destination(String),
    Topic(String),
}

struct Listener {
    wanted: Vec<Work>,
    bell: Notify,
}

#[derive(Default)]
pub(super) struct Wakeups(Mutex<Vec<Weak<Listener>>>);

impl Wakeups {
    /// Yields after any of the `wanted` work has been announced.
    pub(super) fn listen(&self, wanted: Vec<Work>) -> impl Stream<Item = ()> + use<> {
        let listener = Arc::new(Listener { wanted, bell: Notify::new() });
        let mut listeners = self.listeners();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(&listener));
        stream::unfold(listener, async |listener| {
            listener.bell.notified().await;
            Some(((), listener))
        })
    }

    pub(super) fn announce(&self, work: &[Work]) {
        if work.is_empty() {
            return;
        }
        for listener in self.listeners().iter().filter_map(Weak::upgrade) {
            if listener.wanted.iter().any(|wanted| work.contains(wanted)) {
                listener.bell.notify_one();
            }
        }
    }

    fn listeners(&self) -> MutexGuard<'_, Vec<Weak<Listener>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
