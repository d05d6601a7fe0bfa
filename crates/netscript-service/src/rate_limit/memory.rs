use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::{RateLimitDecision, RateLimitRequest, RateLimitStore};
use crate::{BoxError, ConfigError};

/// Counters in this process. Each replica of a service counts on its own.
#[derive(Debug)]
#[must_use]
pub struct MemoryStore {
    windows: Mutex<Vec<Window>>,
    max_keys: usize,
}

/// Windows are aligned, so all the counters of one length expire together.
#[derive(Debug)]
struct Window {
    length_ms: u64,
    reset_at: u64,
    counts: HashMap<Vec<u8>, u64>,
}

impl MemoryStore {
    /// A store for up to 10,000 live keys.
    pub const fn new() -> Self {
        Self::with_max_keys(10_000)
    }

    /// A store that refuses new keys while `max_keys` are live. Known keys carry on.
    pub const fn with_max_keys(max_keys: usize) -> Self {
        Self { windows: Mutex::new(Vec::new()), max_keys }
    }

    fn take(&self, request: RateLimitRequest<'_>) -> RateLimitDecision {
        let key = &*request.short_key();
        let (length_ms, reset_at) = (request.window_ms(), request.reset_at());
        let mut windows = self.windows.lock().unwrap_or_else(PoisonError::into_inner);
        // A request that read the clock just before the next window opened counts in that one.
        // A window further ahead means that the clock was set back.
        windows.retain(|window| {
            window.reset_at > request.now()
                && window.reset_at - request.now() <= 2 * window.length_ms
        });
        let live_keys: usize = windows.iter().map(|window| window.counts.len()).sum();
        let at =
            windows.iter().position(|window| window.length_ms == length_ms).unwrap_or_else(|| {
                windows.push(Window { length_ms, reset_at, counts: HashMap::new() });
                windows.len() - 1
            });
        let window = &mut windows[at];
        let is_allowed = match window.counts.get_mut(key) {
            Some(count) if *count >= request.limit() => false,
            Some(count) => {
                *count += 1;
                true
            }
            None => live_keys < self.max_keys && window.counts.insert(key.into(), 1).is_none(),
        };
        RateLimitDecision::new(is_allowed, window.reset_at)
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl RateLimitStore for MemoryStore {
    async fn consume(&self, request: RateLimitRequest<'_>) -> Result<RateLimitDecision, BoxError> {
        Ok(self.take(request))
    }

    fn check(&self) -> Result<(), ConfigError> {
        let problem = || ConfigError::new("Rate-limit maxKeys must be a positive safe integer");
        (self.max_keys > 0).then_some(()).ok_or_else(problem)
    }
}
