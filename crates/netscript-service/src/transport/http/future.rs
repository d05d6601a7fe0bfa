use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use tracing::{Instrument, Span};

use crate::Response;
use crate::invoke::Write;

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
        if let (Some(running), Some(write)) = (self.running.take(), &self.write) {
            write.carry_on(running.instrument(self.span.clone()));
        }
    }
}

impl fmt::Debug for ResponseFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
