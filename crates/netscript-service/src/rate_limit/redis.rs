use std::sync::LazyLock;

use redis::Script;

use super::{RateLimitDecision, RateLimitRequest, RateLimitStore};
use crate::kv::Redis;
use crate::{BoxError, ConfigError};

/// A counter outlives its window by this much, or a replica whose clock lags would start it anew.
const CLOCK_SKEW_MS: u64 = 5000;

static TAKE_SLOT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[1]) then return 0 end
         if redis.call('INCR', KEYS[1]) == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
         return 1",
    )
});

/// Counters in Redis, which all replicas share. A slot is taken in one atomic round trip.
#[derive(Clone, Debug)]
#[must_use]
pub struct RedisStore {
    redis: Redis,
    prefix: String,
}

impl RedisStore {
    /// Keeps each counter at `<prefix>:<window>:<end of the window>:<key>`. Give each policy its own prefix.
    pub fn new(redis: Redis, prefix: impl Into<String>) -> Self {
        Self { redis, prefix: prefix.into() }
    }
}

impl RateLimitStore for RedisStore {
    async fn consume(&self, request: RateLimitRequest<'_>) -> Result<RateLimitDecision, BoxError> {
        let window = format!("{}:{}:{}:", self.prefix, request.window_ms(), request.reset_at());
        let mut script = TAKE_SLOT.key([window.as_bytes(), &request.short_key()].concat());
        let time_to_live = request.reset_at() - request.now() + CLOCK_SKEW_MS;
        let script = &*script.arg(request.limit()).arg(time_to_live);
        let taken =
            self.redis.run(|mut redis| async move { script.invoke_async(&mut redis).await });
        Ok(request.decide(taken.await?))
    }

    fn check(&self) -> Result<(), ConfigError> {
        let problem = || ConfigError::new("Rate-limit Redis prefix must not be empty");
        (!self.prefix.is_empty()).then_some(()).ok_or_else(problem)
    }
}
