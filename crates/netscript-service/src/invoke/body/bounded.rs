use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http_body::{Body as _, Frame, SizeHint};
use tokio::time::Instant;

use super::BodyLimit;
use crate::support::{Budget, Stall};

/// While memory is short, a body that has begun must send this much in each period.
const PACE_BYTES: usize = 64 << 10;
const PACE_PERIOD: Duration = Duration::from_secs(2);

/// Why a body did not arrive whole.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cut {
    TooLarge(usize),
    Stalled,
    Broken,
    /// The memory budget has no room for it.
    Crowded,
}

/// A body that ends with a [`Cut`] if it is too large or too slow.
pub(super) struct Bounded {
    body: Body,
    max_bytes: usize,
    received: usize,
    stall: Stall,
    budget: Arc<Budget>,
    /// When the body last showed its pace, and how much it had sent by then.
    paced: Option<(Instant, usize)>,
    holds_chunks: bool,
}

impl Bounded {
    pub(super) fn new(
        body: Body,
        max_bytes: usize,
        patience: Duration,
        budget: &Arc<Budget>,
    ) -> Self {
        let (stall, budget) = (Stall::new(patience), Arc::clone(budget));
        Self { body, max_bytes, received: 0, stall, budget, paced: None, holds_chunks: false }
    }

    /// For a reader that may keep the chunks or drop them: each is counted while it lives.
    pub(super) fn holding_each_chunk(self) -> Self {
        Self { holds_chunks: true, ..self }
    }

    fn accept(&mut self, chunk: Bytes) -> Result<Bytes, Cut> {
        self.received += chunk.len();
        if self.received > self.max_bytes {
            return Err(Cut::TooLarge(self.max_bytes));
        }
        let (since, by_then) = self.paced.unzip();
        if by_then.map_or(!self.is_end_stream(), |by_then| self.received - by_then >= PACE_BYTES) {
            self.paced = Some((Instant::now(), self.received));
            self.stall.budget.get_or_insert_with(|| Arc::clone(&self.budget));
        } else if since.is_some_and(|since| since.elapsed() > PACE_PERIOD) && self.budget.is_tight()
        {
            return Err(Cut::Stalled);
        }
        match self.holds_chunks {
            true if !self.budget.has_room_for(self.received.min(BodyLimit::DEFAULT_BYTES)) => {
                Err(Cut::Crowded)
            }
            true => Ok(self.budget.hold(chunk, self.received)),
            false => Ok(chunk),
        }
    }
}

impl http_body::Body for Bounded {
    type Data = Bytes;
    type Error = Cut;

    fn poll_frame(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Cut>>> {
        let this = self.get_mut();
        if this.received > this.max_bytes {
            return Poll::Ready(Some(Err(Cut::TooLarge(this.max_bytes))));
        }
        let frame = Pin::new(&mut this.body).poll_frame(task);
        let Some(frame) = ready!(this.stall.watch(frame, task)) else {
            return Poll::Ready(Some(Err(Cut::Stalled)));
        };
        Poll::Ready(frame.map(|frame| match frame.map_err(|_| Cut::Broken)?.into_data() {
            Ok(chunk) => this.accept(chunk).map(Frame::data),
            Err(trailers) => Ok(trailers),
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.received <= self.max_bytes && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge(_) => "Request body is too large",
            Self::Stalled => "Request body stopped arriving",
            Self::Broken | Self::Crowded => "Request body could not be read",
        })
    }
}

impl std::error::Error for Cut {}
