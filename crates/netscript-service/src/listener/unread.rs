//! Tells an HTTP/1 client that its connection ends with a body that was left unread.
//!
//! hyper closes such a connection, but finds out only after it has sent the answer's head. The
//! client would then send its next request into the closed connection.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use http::header::CONNECTION;
use http::{HeaderValue, StatusCode};
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;

use crate::Response;

/// Whether a connection's request was dropped before all of its body had come.
#[derive(Clone, Default)]
pub(super) struct Unread(Arc<AtomicBool>);

impl Unread {
    pub(super) fn watch(&self, body: Incoming) -> Watched {
        let unread = (!body.is_end_stream()).then(|| self.clone());
        Watched { body, unread }
    }

    pub(super) fn announce(&self, mut response: Response) -> Response {
        if self.0.load(Relaxed) && response.status() != StatusCode::SWITCHING_PROTOCOLS {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

pub(super) struct Watched {
    body: Incoming,
    /// `None` once the body has ended.
    unread: Option<Unread>,
}

impl Body for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(task));
        if frame.is_none() || self.body.is_end_stream() {
            self.unread = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // A small body has come with its head, and refusing it need not cost the connection.
        if self.unread.is_some() {
            let _ = Pin::new(&mut *self).poll_frame(&mut Context::from_waker(Waker::noop()));
        }
        if let Some(Unread(flag)) = &self.unread {
            flag.store(true, Relaxed);
        }
    }
}
