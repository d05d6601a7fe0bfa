use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc;

use crate::{Error, Undeclared};

/// A stream of server-sent events with data `T`, which ends with a `Done` or fails with an `E`.
///
/// It is dropped when the client goes away. A `Done` of `()` or `None` sends no final value.
///
/// ```
/// # use netscript_contract::prelude::*;
/// fn countdown(from: u32) -> Events<u32, String> {
///     Events::generate(move |events| async move {
///         for n in (1..=from).rev() {
///             events.send(n).await;
///         }
///         Ok("lift-off".to_owned())
///     })
/// }
/// ```
pub struct Events<T, Done = (), E = Undeclared> {
    pub(crate) steps: BoxStream<'static, Step<T, Done, E>>,
    outcome: Option<Box<Done>>,
}

pub(crate) enum Step<T, Done, E> {
    Event(Event<T>),
    End(Result<Done, Error<E>>),
}

impl<T: Send + 'static, E: 'static> Events<T, (), E> {
    /// Sends each item of `stream`, be it a `T` or an [`Event<T>`].
    pub fn new(stream: impl Stream<Item = impl Into<Event<T>>> + Send + 'static) -> Self {
        let steps = stream.map(|event| Step::Event(event.into()));
        Self::from_steps(steps.chain(stream::iter([Step::End(Ok(()))])))
    }
}

impl<T: Send + 'static, Done: Send + 'static, E: 'static> Events<T, Done, E> {
    /// Runs `produce` while the client listens. Its result ends the stream.
    pub fn generate<F>(produce: impl FnOnce(EventSender<T>) -> F) -> Self
    where
        F: Future<Output = Result<Done, Error<E>>> + Send + 'static,
    {
        let (sender, mut receiver) = mpsc::channel(1);
        let mut producer = Box::pin(futures_util::FutureExt::catch_unwind(
            std::panic::AssertUnwindSafe(produce(EventSender(sender))),
        ));
        let mut end = None;
        let mut running = true;
        Self::from_steps(stream::poll_fn(move |task| {
            if running && let Poll::Ready(result) = producer.as_mut().poll(task) {
                running = false;
                end = Some(result.unwrap_or_else(|panic| Err(Error::from_panic(panic).cast())));
                // What was sent still comes first, even if a clone of the sender lives on.
                receiver.close();
            }
            match std::task::ready!(receiver.poll_recv(task)) {
                Some(event) => Poll::Ready(Some(Step::Event(event))),
                None if running => Poll::Pending,
                None => Poll::Ready(end.take().map(Step::End)),
            }
        }))
    }

    fn from_steps(steps: impl Stream<Item = Step<T, Done, E>> + Send + 'static) -> Self {
        Self { steps: steps.boxed(), outcome: None }
    }
}

impl<T, Done, E> Events<T, Done, E> {
    /// The next event, or `None` after the last. This is how a unit test reads the stream.
    pub async fn next(&mut self) -> Option<Result<Event<T>, Error<E>>> {
        StreamExt::next(self).await
    }

    /// The final value, once the stream has been read to a successful end.
    pub fn into_done(self) -> Option<Done> {
        self.outcome.map(|done| *done)
    }
}

impl<T, Done, E> Stream for Events<T, Done, E> {
    type Item = Result<Event<T>, Error<E>>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.steps.poll_next_unpin(task).map(|step| match step? {
            Step::Event(event) => Some(Ok(event)),
            Step::End(Err(error)) => Some(Err(error)),
            Step::End(Ok(done)) => {
                self.outcome = Some(Box::new(done));
                None
            }
        })
    }
}

impl<T, Done, E> fmt::Debug for Events<T, Done, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// Feeds a stream made by [`Events::generate`].
#[derive(Debug)]
pub struct EventSender<T>(mpsc::Sender<Event<T>>);

impl<T> EventSender<T> {
    /// Sends `data`, waiting while the client is behind.
    pub async fn send(&self, data: T) {
        self.send_event(Event::new(data)).await;
    }

    /// Sends an event that has an id or a retry delay.
    pub async fn send_event(&self, event: Event<T>) {
        // It fails only once the stream has ended, when there is nobody left to tell.
        let _ = self.0.send(event).await;
    }
}

impl<T> Clone for EventSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// One event of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event<T> {
    data: T,
    id: Option<String>,
    retry: Option<Duration>,
}

impl<T> Event<T> {
    /// An event with no id and no retry delay.
    pub const fn new(data: T) -> Self {
        Self { data, id: None, retry: None }
    }

    /// Sets the id that a reconnecting client sends as `Last-Event-ID`. A line break in it fails
    /// the stream.
    #[must_use]
    pub fn with_id(self, id: impl fmt::Display) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }

    /// Sets how long the client waits before it reconnects.
    #[must_use]
    pub fn with_retry(self, retry: Duration) -> Self {
        Self { retry: Some(retry), ..self }
    }

    /// The data.
    pub const fn data(&self) -> &T {
        &self.data
    }

    /// The data, by value.
    pub fn into_data(self) -> T {
        self.data
    }

    /// The id, if any.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The retry delay, if any.
    pub const fn retry(&self) -> Option<Duration> {
        self.retry
    }

    /// An event with the same id and retry delay, and other data.
    pub(crate) fn carrying<U>(&self, data: U) -> Event<U> {
        Event { data, id: self.id.clone(), retry: self.retry }
    }
}

impl<T> From<T> for Event<T> {
    fn from(data: T) -> Self {
        Self::new(data)
    }
}
