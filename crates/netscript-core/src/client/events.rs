use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;

use super::output::value_of;
use super::{Body, ClientError, FromRemote, RemoteError, TransportError, TransportErrorKind};
use crate::wire::event_reader::{Block, EventReader, Unreadable};
use crate::wire::rpc::client::{Envelope, EventKind};
use crate::{Event, Undeclared};

/// The events of a streaming procedure, as its caller reads them.
///
/// An error is the last item. Dropping the stream ends it on the server too.
pub struct EventStream<T, Done = (), E = Undeclared> {
    procedure: String,
    /// `None` once the stream has ended.
    body: Option<Body>,
    unread: Bytes,
    reader: EventReader,
    max_event_bytes: usize,
    last_event_id: Option<String>,
    done: Option<Box<Done>>,
    types: PhantomData<fn() -> (T, E)>,
}

type Item<T, E> = Result<Event<T>, ClientError<E>>;

impl<T, Done, E> EventStream<T, Done, E>
where
    T: DeserializeOwned + 'static,
    Done: DeserializeOwned + 'static,
    E: FromRemote,
{
    pub(super) fn new(procedure: &str, body: Body, max_event_bytes: usize) -> Self {
        Self {
            procedure: procedure.into(),
            body: Some(body),
            unread: Bytes::new(),
            reader: EventReader::new(max_event_bytes),
            max_event_bytes,
            last_event_id: None,
            done: None,
            types: PhantomData,
        }
    }

    /// The next event, or `None` after the last. It is safe to cancel, as in `select!`.
    pub async fn next(&mut self) -> Option<Item<T, E>> {
        StreamExt::next(self).await
    }

    /// The id to [resume](super::ClientOptions::with_last_event_id) from after an error.
    pub fn last_event_id(&self) -> Option<&str> {
        self.last_event_id.as_deref()
    }

    /// The final value, once the stream has been read to a successful end.
    pub fn into_done(self) -> Option<Done> {
        self.done.map(|done| *done)
    }

    /// The next block, or `None` at a clean end of the body.
    fn poll_block(
        &mut self,
        task: &mut Context<'_>,
    ) -> Poll<Result<Option<Block>, TransportError>> {
        while let Some(body) = &mut self.body {
            let block = self.reader.read(&mut self.unread).map_err(|problem| match problem {
                Unreadable::TooLarge => TransportError::too_large("An event", self.max_event_bytes),
                Unreadable::NotUtf8 => {
                    TransportError::malformed(&self.procedure, "it is not UTF-8")
                }
            })?;
            if block.is_some() {
                return Poll::Ready(Ok(block));
            }
            let Some(chunk) = ready!(body.0.poll_next_unpin(task)) else { break };
            self.unread = chunk?;
        }
        let cut = || {
            TransportError::new(TransportErrorKind::Connection, "The stream ended inside an event")
        };
        Poll::Ready(self.reader.is_between_blocks().then_some(None).ok_or_else(cut))
    }

    fn poll_event(
        &mut self,
        task: &mut Context<'_>,
    ) -> Poll<Result<Option<Event<T>>, ClientError<E>>> {
        loop {
            let Some(Block { event, id, retry, data }) = ready!(self.poll_block(task))? else {
                return Poll::Ready(self.finish(&Envelope::of_json("")));
            };
            let has_data = data.is_some();
            let envelope = Envelope::of_json(data.unwrap_or_default());
            match EventKind::of(&event) {
                Some(EventKind::Message) if has_data => {
                    let mut event = Event::new(value_of(&self.procedure, &envelope)?);
                    if let Some(retry) = retry {
                        event = event.with_retry(retry);
                    }
                    if let Some(id) = id {
                        event = event.with_id(self.last_event_id.insert(id));
                    }
                    return Poll::Ready(Ok(Some(event)));
                }
                Some(EventKind::Done) => return Poll::Ready(self.finish(&envelope)),
                Some(EventKind::Error) => {
                    let error =
                        RemoteError::of_event(&self.procedure, envelope).ok_or_else(|| {
                            TransportError::malformed(
                                &self.procedure,
                                "its error event holds no error",
                            )
                        })?;
                    return Poll::Ready(Err(error.into()));
                }
                _ => {}
            }
        }
    }

    fn finish(&mut self, last: &Envelope) -> Result<Option<Event<T>>, ClientError<E>> {
        self.done = Some(Box::new(value_of(&self.procedure, last)?));
        Ok(None)
    }
}

impl<T, Done, E> Stream for EventStream<T, Done, E>
where
    T: DeserializeOwned + 'static,
    Done: DeserializeOwned + 'static,
    E: FromRemote,
{
    type Item = Item<T, E>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.body.is_none() {
            return Poll::Ready(None);
        }
        let item = ready!(self.poll_event(task)).transpose();
        if !matches!(item, Some(Ok(_))) {
            self.body = None;
        }
        Poll::Ready(item)
    }
}

impl<T, Done, E> fmt::Debug for EventStream<T, Done, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventStream").field("procedure", &self.procedure).finish_non_exhaustive()
    }
}
