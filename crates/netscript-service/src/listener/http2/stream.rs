//! Gives up on an HTTP/2 stream whose client does not read.
//!
//! Such a client withholds flow-control credit while the socket stays writable. All that shows is
//! that hyper stops asking the body for more, so the body tells its task when it was last asked.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http_body::{Frame, SizeHint};
use tokio::time::{Instant, sleep};

/// hyper would buffer a larger piece whole, and take it for sent.
const PIECE_BYTES: usize = 16 << 10;

tokio::task_local! {
    /// When the body handed over a piece. `None` while it is the handler that keeps the client waiting.
    static HANDED_OVER: Cell<Option<Instant>>;
}

/// Runs a stream's task. Ending it early resets that stream, and no other.
pub(super) async fn unless_stalled(work: impl Future<Output = ()>, patience: Duration) {
    let (mut work, mut timer) = (pin!(work), pin!(sleep(patience)));
    let watched = poll_fn(|task| {
        if work.as_mut().poll(task).is_ready() {
            return Poll::Ready(());
        }
        let Some(since) = HANDED_OVER.with(Cell::get) else { return Poll::Pending };
        timer.as_mut().reset(since + patience);
        timer.as_mut().poll(task)
    });
    HANDED_OVER.scope(Cell::new(None), watched).await;
}

/// A response body in small pieces.
pub(super) struct Paced {
    body: Body,
    rest: Bytes,
}

impl Paced {
    pub(super) const fn new(body: Body) -> Self {
        Self { body, rest: Bytes::new() }
    }
}

impl http_body::Body for Paced {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let Self { body, rest } = self.get_mut();
        let note = |time| HANDED_OVER.try_with(|cell| cell.set(time)).unwrap_or_default();
        if rest.is_empty() {
            note(None);
            match ready!(Pin::new(body).poll_frame(task)?).map(Frame::into_data) {
                Some(Ok(data)) => *rest = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        note(Some(Instant::now()));
        Poll::Ready(Some(Ok(Frame::data(rest.split_to(rest.len().min(PIECE_BYTES))))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let length = self.body.size_hint().exact().map(|length| length + self.rest.len() as u64);
        length.map(SizeHint::with_exact).unwrap_or_default()
    }
}
