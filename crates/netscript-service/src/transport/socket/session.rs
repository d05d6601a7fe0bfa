//! The life of a socket: read, run, send, and at last close.

use std::future::poll_fn;
use std::mem::{MaybeUninit, take};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use netscript_core::wire::rpc::socket::{Incoming, MAX_HEAD_BYTES, id_at_start};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::caller::Caller;
use super::calls::Calls;
use super::frame::{self, Farewell};
use super::outbox::Outbox;
use super::reader::{Dropped, Message, Reader, Received, Room};
use super::watch::{Beat, Watch};
use crate::support::Seat;
use crate::support::refusal::Refusal;

/// Read onto the stack, so that an idle socket has no buffer.
const READ_BYTES: usize = 16 << 10;

/// How long a peer has to take the last frames.
const CLOSING_PATIENCE: Duration = Duration::from_secs(5);

/// `None` if the peer is gone, and there is nobody to tell.
type Ending = Option<Farewell>;

struct Session<Peer> {
    peer: Peer,
    seat: Option<Arc<dyn Seat>>,
    reader: Reader,
    /// What was read and has to wait for room.
    unread: Bytes,
    calls: Calls,
    outbox: Outbox,
    watch: Watch,
    leaving: Option<&'static str>,
}

pub(super) async fn serve(
    peer: impl AsyncRead + AsyncWrite + Unpin,
    caller: Caller,
    seat: Option<Arc<dyn Seat>>,
) {
    let limit = &caller.service.invoker.body_limit;
    let mut session = Session {
        peer,
        seat,
        reader: Reader::default(),
        unread: Bytes::new(),
        outbox: Outbox::new(&limit.budget, limit.idle_timeout),
        watch: Watch::new(&caller),
        calls: Calls::new(caller),
        leaving: None,
    };
    let ending = poll_fn(|task| session.work(task).err().map_or(Poll::Pending, Poll::Ready)).await;
    let Session { mut peer, mut outbox, calls, reader, .. } = session;
    drop((calls, reader));
    let Some(farewell) = ending else { return };
    tracing::debug!(code = farewell.0, reason = farewell.1, "WebSocket closed");
    outbox.control(frame::CLOSE, &farewell.payload());
    let closing = async {
        poll_fn(|task| outbox.poll_send(Pin::new(&mut peer), task)).await?;
        poll_fn(|task| Pin::new(&mut peer).poll_shutdown(task)).await
    };
    let _ = Box::pin(tokio::time::timeout(CLOSING_PATIENCE, closing)).await;
}

impl<Peer: AsyncRead + AsyncWrite + Unpin> Session<Peer> {
    /// Does all that can be done without waiting.
    fn work(&mut self, task: &mut Context<'_>) -> Result<(), Ending> {
        self.seat.iter().for_each(|seat| seat.keep());
        if let Poll::Ready(reason) = self.watch.poll_leaving(task) {
            self.leaving = Some(reason);
            self.calls.leave(reason, &mut self.outbox);
        }
        // The pong may be waiting, so the verdict comes after a read.
        let mut has_read = self.receive(task)?;
        while let Poll::Ready(beat) = self.watch.poll_beat(task) {
            match beat {
                Beat::Ping => self.outbox.control(frame::PING, b""),
                Beat::Dead => return Err(None),
            }
            self.calls.shrink();
        }
        let (is_paused, is_sent) = loop {
            let was_paused = self.is_paused(task);
            self.calls.advance(&mut self.outbox, task);
            let was_full = self.outbox.is_full();
            let sent = self.outbox.poll_send(Pin::new(&mut self.peer), task).map_err(|_| None)?;
            let is_paused = self.is_paused(task);
            let can_go_on = (was_paused && !is_paused) || (was_full && !self.outbox.is_full());
            if !has_read && !can_go_on {
                break (is_paused, sent.is_ready());
            }
            has_read = self.receive(task)?;
        };
        // A ping can be stuck behind a long answer, or its pong behind messages that wait.
        if is_paused || !is_sent {
            self.watch.hear();
        }
        if self.watch.is_stalled(&mut self.reader, is_paused, task) {
            return Err(Some(Farewell(Farewell::TOO_SLOW, "A message stopped arriving")));
        }
        if is_sent && self.calls.is_empty() { self.rest(task) } else { Ok(()) }
    }

    /// For a socket that owes its peer nothing.
    fn rest(&self, task: &mut Context<'_>) -> Result<(), Ending> {
        if let Some(reason) = self.leaving {
            return Err(Some(Farewell(Farewell::GOING_AWAY, reason)));
        }
        let seat = self.seat.as_ref().filter(|_| !self.reader.is_in_a_message());
        match seat.is_some_and(|seat| seat.poll_needed(task).is_ready()) {
            true => Err(Some(Farewell(Farewell::TRY_LATER, "The service needs this connection"))),
            false => Ok(()),
        }
    }

    fn is_paused(&mut self, task: &mut Context<'_>) -> bool {
        self.watch.waits_for_room(self.calls.is_full(), task) || self.outbox.is_full()
    }

    /// Handles the messages of one read, and tells whether there was any input.
    fn receive(&mut self, task: &mut Context<'_>) -> Result<bool, Ending> {
        if self.is_paused(task) {
            return Ok(false);
        }
        let (unread, mut stack) = (take(&mut self.unread), [MaybeUninit::uninit(); READ_BYTES]);
        let mut buffer = ReadBuf::uninit(&mut stack);
        if unread.is_empty() {
            match Pin::new(&mut self.peer).poll_read(task, &mut buffer) {
                Poll::Pending => return Ok(false),
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => {}
                Poll::Ready(_) => return Err(None),
            }
        }
        self.watch.hear();
        let mut input = if unread.is_empty() { buffer.filled() } else { &unread };
        while !input.is_empty() && !self.is_paused(task) {
            let caller = &self.calls.caller;
            let room = Room {
                max_bytes: caller.sockets.max_message,
                budget: &caller.service.invoker.body_limit.budget,
                is_stranger: caller.is_stranger,
            };
            match self.reader.read(&mut input, &room)? {
                Some(Received::Message(message)) => self.handle(message, task)?,
                Some(Received::Control(frame::PING, payload)) => {
                    self.outbox.control(frame::PONG, &payload);
                }
                Some(Received::Control(frame::CLOSE, payload)) => {
                    return Err(Some(Farewell::echoing(&payload)));
                }
                Some(Received::Control(..)) | None => {}
            }
        }
        self.unread = Bytes::copy_from_slice(input);
        Ok(true)
    }

    fn handle(&mut self, message: Message, task: &mut Context<'_>) -> Result<(), Farewell> {
        let Message { bytes, is_binary, dropped, share, .. } = message;
        let (bytes, caller) = (Bytes::from(bytes), &self.calls.caller);
        let (id, request) = if let Some(dropped) = dropped {
            let refusal = match dropped {
                Dropped::TooLarge => {
                    Refusal::too_large(caller.sockets.max_message - MAX_HEAD_BYTES)
                }
                Dropped::Crowded => caller.service.invoker.body_limit.crowded(),
            };
            (id_at_start(&bytes).ok_or(dropped.farewell())?, Err(refusal))
        } else {
            let malformed = |problem| Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", problem);
            match Incoming::read(&bytes, is_binary, &caller.mount) {
                Ok(Incoming::Request(id, request)) => (id, request.map_err(malformed)),
                Ok(Incoming::Abort(id)) => {
                    self.calls.abort(id);
                    return Ok(());
                }
                Ok(Incoming::Event) => return Ok(()),
                Err(problem) => return Err(Farewell(Farewell::INVALID_DATA, problem)),
            }
        };
        self.calls.start(id, request, share, &mut self.outbox, task);
        Ok(())
    }
}
