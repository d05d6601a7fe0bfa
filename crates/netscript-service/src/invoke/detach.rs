//! Lets a write finish after its client has gone.

use std::future::{pending, ready};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::oneshot;
use tracing::Instrument;

use crate::operations::lifecycle::Lifecycle;

/// How long a write with no timeout of its own runs on for nobody.
const ABANDONED_TIMEOUT: Duration = Duration::from_secs(60);

/// A transport's promise to [`carry_on`](Self::carry_on) with the future that a call runs in.
/// Without one, a write gets a task of its own.
pub(crate) struct Write {
    /// Set when the write starts, to whether it has a timeout.
    started: OnceLock<bool>,
    lifecycle: Arc<Lifecycle>,
}

impl Write {
    pub(crate) fn new(lifecycle: &Arc<Lifecycle>) -> Arc<Self> {
        Arc::new(Self { started: OnceLock::new(), lifecycle: Arc::clone(lifecycle) })
    }

    pub(super) fn start(&self, has_timeout: bool) {
        self.started.get_or_init(|| has_timeout);
    }

    /// Takes a future that nothing waits for, and finishes it if it has started to write.
    pub(crate) fn carry_on(
        &self,
        abandoned: impl Future<Output: Send> + Send + 'static,
        span: &tracing::Span,
    ) {
        // Without a runtime, as while one is being dropped, nothing can run any more.
        if let Some(&has_timeout) = self.started.get()
            && !std::thread::panicking()
            && tokio::runtime::Handle::try_current().is_ok()
        {
            self.lifecycle
                .spawn_write(finish(abandoned, ready(()), has_timeout).instrument(span.clone()));
        }
    }
}

/// Runs `write` on a task of its own. The output is `None` if shutdown has cut it off.
pub(super) fn apart<F>(
    lifecycle: &Lifecycle,
    write: F,
    has_timeout: bool,
) -> impl Future<Output = Option<F::Output>> + use<F>
where
    F: Future<Output: Send> + Send + 'static,
{
    let (mut sender, receiver) = oneshot::channel();
    let task = async move {
        if let Some(output) = finish(write, sender.closed(), has_timeout).await {
            drop(sender.send(output));
        }
    };
    lifecycle.spawn_write(task.in_current_span());
    async { receiver.await.ok() }
}

async fn finish<T>(
    write: impl Future<Output = T>,
    abandoned: impl Future<Output = ()>,
    has_timeout: bool,
) -> Option<T> {
    let given_up = async {
        abandoned.await;
        if has_timeout { pending().await } else { tokio::time::sleep(ABANDONED_TIMEOUT).await }
    };
    tokio::select! {
        biased;
        output = write => Some(output),
        () = given_up => {
            tracing::error!("A write was cancelled 60 s after its client had gone; a `timeout` gives it longer");
            None
        }
    }
}
