//! Lets a write finish after its client has gone.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use tracing::{Instrument, Span};

use crate::Response;
use crate::lifecycle::Lifecycle;

/// Whether a request has reached a handler that may change something.
pub(super) struct Write {
    has_started: AtomicBool,
    lifecycle: Arc<Lifecycle>,
}

impl Write {
    pub(super) fn new(lifecycle: &Arc<Lifecycle>) -> Arc<Self> {
        Arc::new(Self { has_started: AtomicBool::new(false), lifecycle: Arc::clone(lifecycle) })
    }

    pub(super) fn start(&self) {
        self.has_started.store(true, Ordering::Release);
    }
}

/// The response to one request.
///
/// If this is dropped after a handler other than a `GET` has started, the request runs on in the
/// background, and shutdown waits for it.
#[must_use]
pub struct ResponseFuture {
    running: Option<BoxFuture<'static, Response>>,
    span: Span,
    write: Option<Arc<Write>>,
}

impl ResponseFuture {
    pub(super) fn new(
        running: BoxFuture<'static, Response>,
        span: Span,
        write: Option<Arc<Write>>,
    ) -> Self {
        Self { running: Some(running), span, write }
    }
}

impl Future for ResponseFuture {
    type Output = Result<Response, Infallible>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { running: Some(running), span, .. } = &mut *self else { return Poll::Pending };
        let response = ready!(span.in_scope(|| running.as_mut().poll(task)));
        self.running = None;
        Poll::Ready(Ok(response))
    }
}

impl Drop for ResponseFuture {
    fn drop(&mut self) {
        if let (Some(running), Some(write)) = (self.running.take(), &self.write)
            && write.has_started.load(Ordering::Acquire)
            && !std::thread::panicking()
        {
            write.lifecycle.detach(running.instrument(self.span.clone()));
        }
    }
}

impl fmt::Debug for ResponseFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
