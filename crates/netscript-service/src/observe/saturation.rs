//! Makes it known when a resource has run out.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::telemetry;

const PAUSE: Duration = Duration::from_secs(10);

/// Counts each time, and logs at most once in 10 s.
#[derive(Debug)]
pub(crate) struct Saturation {
    resource: &'static str,
    advice: &'static str,
    /// When the last line was logged, and how often it has happened since.
    unlogged: Mutex<(Option<Instant>, u64)>,
}

impl Saturation {
    pub(crate) const fn new(resource: &'static str, advice: &'static str) -> Self {
        Self { resource, advice, unlogged: Mutex::new((None, 0)) }
    }

    #[cold]
    pub(crate) fn note(&self) {
        telemetry::record_saturation(self.resource);
        let mut unlogged = self.unlogged.lock().unwrap_or_else(PoisonError::into_inner);
        unlogged.1 += 1;
        if unlogged.0.is_none_or(|logged| logged.elapsed() >= PAUSE) {
            let (_, times) = std::mem::replace(&mut *unlogged, (Some(Instant::now()), 0));
            drop(unlogged);
            tracing::warn!(
                resource = self.resource,
                times,
                advice = self.advice,
                "The service is saturated"
            );
        }
    }
}
