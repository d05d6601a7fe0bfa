//! Lets a write finish after its client has gone.

use std::future::{pending, ready};
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{self, Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

use crate::operations::lifecycle::Lifecycle;

/// How long a write with no timeout of its own runs on for nobody.
const ABANDONED_TIMEOUT: Duration = Duration::from_secs(60);

/// A transport's promise that the future which a call runs in is [`Outliving`].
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
    fn carry_on(&self, abandoned: impl Future<Output: Send> + Send + 'static, span: &Span) {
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

/// A call's future, in its span. If this is dropped after a write has started, that runs on.
pub(crate) struct Outliving<T: Send + 'static> {
    running: Option<BoxFuture<'static, T>>,
    span: Span,
    write: Option<Arc<Write>>,
}

impl<T: Send> Outliving<T> {
    pub(crate) fn new(
        running: BoxFuture<'static, T>,
        span: Span,
        write: Option<Arc<Write>>,
    ) -> Self {
        Self { running: Some(running), span, write }
    }

    /// Lives for as long as a call that may write does, also after this is dropped.
    pub(crate) fn write(&self) -> Weak<Write> {
        self.write.as_ref().map(Arc::downgrade).unwrap_or_default()
    }
}

impl<T: Send> Future for Outliving<T> {
    type Output = T;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<T> {
        let Self { running: Some(running), span, .. } = &mut *self else { return Poll::Pending };
        let output = task::ready!(span.in_scope(|| running.as_mut().poll(task)));
        self.running = None;
        Poll::Ready(output)
    }
}

impl<T: Send> Drop for Outliving<T> {
    fn drop(&mut self) {
        if let (Some(running), Some(write)) = (self.running.take(), &self.write) {
            write.carry_on(running, &self.span);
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
