//! The calls and streams that a socket has open.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Weak;
use std::task::{Context, Poll};

use futures_util::future::{AbortHandle, Abortable, BoxFuture};
use futures_util::stream::{self, BoxStream, FuturesUnordered, SelectAll};
use futures_util::{FutureExt, StreamExt};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Method, StatusCode};
use netscript_core::wire::rpc::socket::{Outgoing, Request};
use netscript_core::wire::{Payload, StreamItem};
use smallvec::SmallVec;

use super::call::{self, Answer};
use super::caller::Caller;
use super::outbox::Outbox;
use crate::Error;
use crate::invoke::Write;
use crate::support::Share;
use crate::support::refusal::Refusal;

/// Further calls count against the memory budget.
const FREE_CALLS: usize = 4;

type Id = SmallVec<[u8; 16]>;

/// `None` ends a stream that has no final value.
type Item = Option<Result<StreamItem, Error>>;

pub(super) struct Calls {
    pub(super) caller: Caller,
    /// Why no more calls are taken, once the socket is to close.
    leaving: Option<&'static str>,
    open: HashMap<Id, Open>,
    /// These keep their places until they end, or aborts would let a socket start any number.
    aborted_writes: Vec<Weak<Write>>,
    answers: FuturesUnordered<Abortable<BoxFuture<'static, (Id, Answer)>>>,
    streams: SelectAll<Abortable<BoxStream<'static, (Id, Item)>>>,
}

/// Dropping this cancels a read or a stream, and leaves a write to finish alone.
struct Open {
    handle: AbortHandle,
    is_stream: bool,
    write: Weak<Write>,
    share: Share,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

impl Calls {
    pub(super) fn new(caller: Caller) -> Self {
        let (answers, streams) = (FuturesUnordered::new(), SelectAll::new());
        Self {
            caller,
            leaving: None,
            open: HashMap::new(),
            aborted_writes: Vec::new(),
            answers,
            streams,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub(super) fn is_full(&mut self) -> bool {
        self.aborted_writes.retain(|write| write.strong_count() > 0);
        self.open.len() + self.aborted_writes.len() >= self.caller.sockets.options.max_calls
    }

    /// Most calls are answered here and now, and are never stored. `message` covers the request.
    pub(super) fn start(
        &mut self,
        id: &str,
        request: Result<Request, Box<Refusal>>,
        message: Share,
        outbox: &mut Outbox,
        task: &mut Context<'_>,
    ) {
        // An answer under an id that is in use would be taken for that of the other call.
        if self.open.contains_key(id.as_bytes()) {
            return;
        }
        let mut share = Share::default();
        let (request, refused) = match request {
            Ok(request) => (request, self.make_room(&mut share).err()),
            Err(refusal) => {
                let uri = self.caller.mount.parse().unwrap_or_default();
                (Request { method: Method::POST, uri, ..Request::default() }, Some(refusal))
            }
        };
        let (id, mut running) =
            (Id::from_slice(id.as_bytes()), call::start(&self.caller, request, message, refused));
        if let Poll::Ready(answer) = running.poll_unpin(task) {
            return self.answer(id, answer, share, outbox);
        }
        let (handle, registration) = AbortHandle::new_pair();
        self.open
            .insert(id.clone(), Open { handle, is_stream: false, write: running.write(), share });
        self.answers.push(Abortable::new(running.map(|answer| (id, answer)).boxed(), registration));
    }

    fn make_room(&mut self, share: &mut Share) -> Result<(), Box<Refusal>> {
        if let Some(reason) = self.leaving {
            return Err(Refusal::unavailable(reason));
        }
        if self.is_full() {
            let max_calls = self.caller.sockets.options.max_calls;
            let message = format!("A socket can have {max_calls} calls open at once");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "TOO_MANY_REQUESTS", message)
                .with_header(RETRY_AFTER, HeaderValue::from_static("1")));
        }
        if self.open.len() < FREE_CALLS {
            Ok(())
        } else {
            self.caller.service.invoker.reserve_least(share)
        }
    }

    pub(super) fn abort(&mut self, id: &str) {
        self.aborted_writes.extend(self.open.remove(id.as_bytes()).map(|open| open.write.clone()));
    }

    /// Takes no more calls, and tells each stream to resume elsewhere.
    pub(super) fn leave(&mut self, reason: &'static str, outbox: &mut Outbox) {
        self.leaving = Some(reason);
        for (id, _) in self.open.extract_if(|_, open| open.is_stream) {
            let error = Error::new("SERVICE_UNAVAILABLE").with_message(reason);
            outbox.send(|start| Outgoing::event(start, &id, Some(Err(error))));
        }
    }

    /// A client that does not read holds its streams back, but never a call, which may hold a lock.
    pub(super) fn advance(&mut self, outbox: &mut Outbox, task: &mut Context<'_>) {
        while !self.answers.is_empty()
            && let Poll::Ready(Some(finished)) = self.answers.poll_next_unpin(task)
        {
            if let Ok((id, answer)) = finished
                && let Some(mut open) = self.open.remove(&id)
            {
                self.answer(id, answer, std::mem::take(&mut open.share), outbox);
            }
        }
        while !self.streams.is_empty()
            && !outbox.is_full()
            && let Poll::Ready(Some((id, item))) = self.streams.poll_next_unpin(task)
        {
            if !matches!(item, Some(Ok(StreamItem::Event(_)))) {
                self.open.remove(&id);
            }
            outbox.send(|start| Outgoing::event(start, &id, item));
        }
    }

    fn answer(&mut self, id: Id, answer: Answer, share: Share, outbox: &mut Outbox) {
        self.caller.is_stranger &= !answer.has_principal;
        let (mut head, payload) = answer.reply.into_parts();
        let items = match payload {
            Payload::Value(json) => {
                return outbox
                    .send(|it| Outgoing::value(it, &id, (head.status, &head.headers), json));
            }
            Payload::Binary(form) => {
                return outbox
                    .send(|it| Outgoing::files(it, &id, (head.status, &head.headers), form));
            }
            Payload::Download(_) => {
                let refusal = Refusal::internal("a download was not read into a message".into());
                let reply = refusal.in_envelope().map(Payload::Value);
                return self.answer(id, Answer { reply, ..answer }, share, outbox);
            }
            Payload::Stream(items) => items,
        };
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        outbox.send(|start| Outgoing::stream(start, &id, (head.status, &head.headers)));
        let (handle, registration) = AbortHandle::new_pair();
        self.open.insert(id.clone(), Open { handle, is_stream: true, write: Weak::new(), share });
        let items = items.map(Some).chain(stream::once(ready(None)));
        self.streams
            .push(Abortable::new(items.map(move |it| (id.clone(), it)).boxed(), registration));
        if let Some(reason) = self.leaving {
            self.leave(reason, outbox);
        }
    }

    /// Gives back the room that a burst of calls took.
    pub(super) fn shrink(&mut self) {
        self.open.shrink_to_fit();
        self.aborted_writes.shrink_to_fit();
    }
}
