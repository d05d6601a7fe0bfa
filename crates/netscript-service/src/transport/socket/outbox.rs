//! What a socket has yet to send. Small messages are joined, so that one write takes many.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use netscript_core::wire::rpc::socket::Outgoing;
use smallvec::SmallVec;
use tokio::io::AsyncWrite;

use super::frame;
use crate::support::{Budget, Stall};

/// With this much unsent, no message is read and no stream goes on.
const FULL_BYTES: usize = 128 << 10;

const FIRST_CAPACITY: usize = 1024;
const PIECES_IN_A_WRITE: usize = 8;

pub(super) struct Outbox {
    pieces: VecDeque<Bytes>,
    /// What follows the pieces, and can still grow.
    tail: Vec<u8>,
    in_pieces: usize,
    needs_a_flush: bool,
    budget: Arc<Budget>,
    stall: Stall,
}

impl Outbox {
    pub(super) fn new(budget: &Arc<Budget>, patience: Duration) -> Self {
        Self {
            pieces: VecDeque::new(),
            tail: Vec::new(),
            in_pieces: 0,
            needs_a_flush: false,
            budget: Arc::clone(budget),
            stall: Stall::new(patience),
        }
    }

    pub(super) const fn is_full(&self) -> bool {
        self.unsent() >= FULL_BYTES
    }

    const fn unsent(&self) -> usize {
        self.in_pieces + self.tail.len()
    }

    pub(super) fn control(&mut self, opcode: u8, payload: &[u8]) {
        self.tail.extend(frame::header(opcode, payload.len()).iter().chain(payload));
    }

    /// `write` adds the start of a message, and gives its rest.
    pub(super) fn send(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Outgoing) {
        self.tail.reserve(FIRST_CAPACITY);
        let start = self.tail.len();
        let Outgoing { body, end, is_binary } = write(&mut self.tail);
        let length = self.tail.len() - start + body.len() + end.len();
        let header = frame::header(if is_binary { frame::BINARY } else { frame::TEXT }, length);
        self.tail.splice(start..start, header);
        if body.len() < Budget::LEAST_SHARE {
            self.tail.extend_from_slice(&body);
        } else {
            self.close_tail();
            self.in_pieces += body.len();
            // The invoker counts an answer, whose bytes then have an owner. An event has none.
            self.pieces.push_back(if body.is_unique() {
                self.budget.hold_whole(body)
            } else {
                body
            });
        }
        self.tail.extend_from_slice(end);
        if self.tail.len() >= Budget::LEAST_SHARE {
            self.close_tail();
        }
    }

    fn close_tail(&mut self) {
        self.in_pieces += self.tail.len();
        self.pieces.push_back(self.budget.hold(take(&mut self.tail).into(), self.in_pieces));
    }

    /// Resolves when all is sent. It fails if the peer stops reading for too long.
    pub(super) fn poll_send(
        &mut self,
        mut peer: Pin<&mut impl AsyncWrite>,
        task: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unsent() > 0 {
            let written = if self.pieces.is_empty() {
                peer.as_mut().poll_write(task, &self.tail)
            } else {
                let all = self.pieces.iter().map(|piece| &**piece).chain([&*self.tail]);
                let slices: SmallVec<[_; PIECES_IN_A_WRITE]> =
                    all.take(PIECES_IN_A_WRITE).map(IoSlice::new).collect();
                peer.as_mut().poll_write_vectored(task, &slices)
            };
            match ready!(self.unless_stalled(written, task))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.forget(written),
            }
            self.needs_a_flush = true;
        }
        if self.needs_a_flush {
            ready!(self.unless_stalled(peer.poll_flush(task), task))?;
            self.needs_a_flush = false;
        }
        Poll::Ready(Ok(()))
    }

    fn unless_stalled<T>(
        &mut self,
        polled: Poll<io::Result<T>>,
        task: &mut Context<'_>,
    ) -> Poll<io::Result<T>> {
        if polled.is_pending() {
            self.stall.budget =
                (self.unsent() >= Budget::LEAST_SHARE).then(|| Arc::clone(&self.budget));
        }
        self.stall.watch(polled, task).map(|it| it.unwrap_or(Err(io::ErrorKind::TimedOut.into())))
    }

    fn forget(&mut self, mut written: usize) {
        while let Some(piece) = self.pieces.front_mut() {
            let of_piece = written.min(piece.len());
            piece.advance(of_piece);
            (written, self.in_pieces) = (written - of_piece, self.in_pieces - of_piece);
            if !piece.is_empty() {
                return;
            }
            self.pieces.pop_front();
        }
        if written == self.tail.len() {
            (self.tail, self.pieces) = (Vec::new(), VecDeque::new());
        } else {
            self.tail.drain(..written);
        }
    }
}
