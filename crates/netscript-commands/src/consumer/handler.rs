//! What a user writes to consume an event.

use crate::{BoxError, Execution, Store};

/// Handles the event `E` in a transaction on the store `S`.
///
/// An `async fn` with the arguments of [`consume`](Self::consume) is a handler already. Implement
/// this for one that has state.
#[diagnostic::on_unimplemented(
    note = "a handler is an `async fn(&mut Connection, &mut Execution, Event) -> Result<(), BoxError>`"
)]
pub trait Consume<E, S: Store>: Send + Sync + 'static {
    /// Writes through `tx`, and may emit further events. All of it commits, together with the
    /// receipt of the event, when this returns `Ok`. After an error the event comes again.
    fn consume(
        &self,
        tx: &mut S::Connection,
        execution: &mut Execution,
        event: E,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;
}

impl<E: Send, S: Store, F> Consume<E, S> for F
where
    F: for<'a> Function<'a, S::Connection, E> + Send + Sync + 'static,
{
    async fn consume(
        &self,
        tx: &mut S::Connection,
        execution: &mut Execution,
        event: E,
    ) -> Result<(), BoxError> {
        self(tx, execution, event).await
    }
}

/// Names the future of an `async fn` that borrows its arguments, to require that it is `Send`.
pub trait Function<'a, C: 'a, E>: Fn(&'a mut C, &'a mut Execution, E) -> Self::Future {
    type Future: Future<Output = Result<(), BoxError>> + Send;
}

impl<'a, C: 'a, E, F, Fut> Function<'a, C, E> for F
where
    F: Fn(&'a mut C, &'a mut Execution, E) -> Fut,
    Fut: Future<Output = Result<(), BoxError>> + Send,
{
    type Future = Fut;
}
