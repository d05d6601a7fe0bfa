use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Span;

use crate::Response;
use crate::invoke::{Outliving, Write};

/// The response to one request.
///
/// If this is dropped after a handler other than a `GET` has started, the request runs on in the
/// background, for up to its timeout or else 60 s, and shutdown waits for it.
#[must_use]
pub struct ResponseFuture {
    running: Outliving<Response>,
    /// Keeps shutdown waiting, where no connection of ours does.
    pub(in crate::transport) in_flight: Option<TaskTrackerToken>,
}

impl ResponseFuture {
    pub(super) fn new(
        running: BoxFuture<'static, Response>,
        span: Span,
        write: Option<Arc<Write>>,
    ) -> Self {
        Self { running: Outliving::new(running, span, write), in_flight: None }
    }
}

impl Future for ResponseFuture {
    type Output = Result<Response, Infallible>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let response = ready!(Pin::new(&mut self.running).poll(task));
        self.in_flight = None;
        Poll::Ready(Ok(response))
    }
}

impl fmt::Debug for ResponseFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
