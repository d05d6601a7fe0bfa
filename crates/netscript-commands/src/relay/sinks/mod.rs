//! The stock sinks.

#[cfg(feature = "nats")]
pub(super) mod nats;
#[cfg(feature = "webhook")]
pub(super) mod webhook;

/// Runs `work` until it ends or `signal` is cancelled.
#[cfg(any(feature = "nats", feature = "webhook"))]
async fn unless_cancelled<T>(
    signal: &crate::Signal,
    work: impl Future<Output = Result<T, crate::BoxError>>,
) -> Result<T, crate::BoxError> {
    tokio::select! {
        biased;
        result = work => result,
        () = signal.cancelled() => Err(super::FailureClass::Timeout.into()),
    }
}
