mod queue;

use std::ops::Range;
use std::sync::Arc;

use queue::Queues;

use super::{RateLimitDecision, RateLimitRequest, RateLimitStore};
use crate::kv::{KeyPart, KvEntry, KvStore};
use crate::{BoxError, ConfigError};

/// Counters in any [`KvStore`], changed by compare-and-set.
///
/// The calls of one process take their slots together. If they lose too many races against other
/// processes they are refused, so it can admit fewer calls than the limit, and never more.
#[derive(Clone, Debug)]
#[must_use]
pub struct KvRateLimitStore<S> {
    kv: S,
    prefix: Vec<KeyPart>,
    max_attempts: u32,
    queues: Arc<Queues>,
}

impl<S: KvStore> KvRateLimitStore<S> {
    /// Keeps each counter at `[...prefix, key, window, end of the window]`. Give each policy its own prefix.
    pub fn new(kv: S, prefix: impl IntoIterator<Item = impl Into<KeyPart>>) -> Self {
        Self {
            kv,
            prefix: prefix.into_iter().map(Into::into).collect(),
            max_attempts: 8,
            queues: Arc::default(),
        }
    }

    /// Replaces the 8 races that a request may lose, with a number from 1 to 32.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    /// Takes up to `wanted` slots, and gives their numbers.
    async fn take(
        &self,
        request: RateLimitRequest<'_>,
        wanted: u64,
    ) -> Result<Range<u64>, BoxError> {
        let mut key = self.prefix.clone();
        key.extend([request.key().into(), request.window_ms().into(), request.reset_at().into()]);
        let time_to_live = std::time::Duration::from_millis(request.reset_at() - request.now());
        for _ in 0..self.max_attempts {
            let entry = self.kv.get(&key).await?;
            let count = entry.as_ref().map_or(Ok(0), count_in)?;
            if count >= request.limit() {
                break;
            }
            let (version, new) =
                (entry.as_ref().map(KvEntry::version), request.limit().min(count + wanted));
            if self.kv.compare_and_set(&key, version, new.into(), time_to_live).await? {
                return Ok(count..new);
            }
        }
        Ok(0..0)
    }
}

impl<S: KvStore> RateLimitStore for KvRateLimitStore<S> {
    async fn consume(&self, request: RateLimitRequest<'_>) -> Result<RateLimitDecision, BoxError> {
        let counter =
            (request.key().into(), [request.window_ms(), request.reset_at(), request.limit()]);
        Ok(match self.queues.take_one(counter, |wanted| self.take(request, wanted)).await? {
            Some(slot) => request.decide(true).with_remaining(request.limit() - slot - 1),
            None => request.decide(false),
        })
    }

    fn check(&self) -> Result<(), ConfigError> {
        if self.prefix.is_empty() {
            return Err(ConfigError::new("Rate-limit KV prefix must not be empty"));
        }
        if !(1..=32).contains(&self.max_attempts) {
            return Err(ConfigError::new("Rate-limit max_attempts must be from 1 to 32"));
        }
        Ok(())
    }
}

/// JavaScript's numbers are all floats, so `3.0` is a count too.
fn count_in(entry: &KvEntry) -> Result<u64, &'static str> {
    let count = entry.value().as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0);
    count.map(|count| count as u64).ok_or("Invalid rate-limit counter in KV")
}
