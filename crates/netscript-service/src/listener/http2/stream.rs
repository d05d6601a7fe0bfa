//! Gives up on an HTTP/2 stream whose client does not read.
//!
//! Such a client withholds flow-control credit while the socket stays writable. All that shows is
//! that hyper stops asking the body for more, so the body tells its task each time it is asked.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use axum::body::Body;
use bytes::Bytes;
use http_body::{Frame, SizeHint};

use crate::support::Stall;

/// hyper would buffer a larger piece whole, and take it for sent.
const PIECE_BYTES: usize = 16 << 10;

/// The piece that the body handed over last.
#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// It is the handler that keeps the client waiting.
    None,
    New,
    Waiting,
}

tokio::task_local! {
    static PIECE: Cell<Piece>;
}

/// Runs a stream's task. Ending it early resets that stream, and no other.
pub(super) async fn unless_stalled(work: impl Future<Output = ()>, mut stall: Stall) {
    let mut work = pin!(work);
    let watched = poll_fn(|task| {
        if work.as_mut().poll(task).is_ready() {
            return Poll::Ready(());
        }
        let piece = PIECE.with(Cell::get);
        if piece != Piece::Waiting {
            let _ = stall.watch(Poll::Ready(()), task);
        }
        if piece == Piece::None {
            return Poll::Pending;
        }
        PIECE.with(|cell| cell.set(Piece::Waiting));
        stall.watch(Poll::<()>::Pending, task).map(drop)
    });
    PIECE.scope(Cell::new(Piece::None), watched).await;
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
        let note = |piece| PIECE.try_with(|cell| cell.set(piece)).unwrap_or_default();
        if rest.is_empty() {
            note(Piece::None);
            match ready!(Pin::new(body).poll_frame(task)?).map(Frame::into_data) {
                Some(Ok(data)) => *rest = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        note(Piece::New);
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
