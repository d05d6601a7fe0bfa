//! Lets a write finish after its client has gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::operations::lifecycle::Lifecycle;

/// A transport's promise to [`carry_on`](Self::carry_on) with the future that a call runs in.
/// Without one, a write gets a task of its own.
pub(crate) struct Write {
    has_started: AtomicBool,
    lifecycle: Arc<Lifecycle>,
}

impl Write {
    pub(crate) fn new(lifecycle: &Arc<Lifecycle>) -> Arc<Self> {
        Arc::new(Self { has_started: AtomicBool::new(false), lifecycle: Arc::clone(lifecycle) })
    }

    pub(super) fn start(&self) {
        self.has_started.store(true, Ordering::Release);
    }

    /// Takes a future that nothing waits for, and finishes it if it has started to write.
    pub(crate) fn carry_on(&self, abandoned: impl Future<Output: Send> + Send + 'static) {
        if self.has_started.load(Ordering::Acquire) && !std::thread::panicking() {
            self.lifecycle.detach(abandoned);
        }
    }
}
