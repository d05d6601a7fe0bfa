use std::fmt::Display;
use std::sync::LazyLock;

use redis::Script;
use sha2::{Digest, Sha256};

use super::smooth::Debt;
use super::store::CLOCK_SKEW_MS;
use super::{RateLimitDecision, RateLimitRequest, RateLimitStore};
use crate::kv::Redis;
use crate::{BoxError, ConfigError};

const MAX_PLAIN_KEY: usize = 64;

/// Gives the new count, or 0 if there was no slot.
static TAKE_FROM_WINDOW: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[1]) then return 0 end
         local count = redis.call('INCR', KEYS[1])
         if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
         return count",
    )
});

/// `Debt::take`, in Lua. It gives whether a slot was taken, and the debt.
static TAKE_SMOOTHLY: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local now, limit, window, burst, skew = ARGV[1] + 0, ARGV[2] + 0, ARGV[3] + 0, ARGV[4] + 0, ARGV[5] + 0
         local debt = redis.call('HMGET', KEYS[1], 'amount', 'at')
         local amount, at = tonumber(debt[1] or 0), tonumber(debt[2] or 0)
         amount = math.max(0, amount - math.max(0, now - at) * limit)
         if at < now or at > now + skew then at = now end
         local is_allowed = amount <= (burst - 1) * window
         if is_allowed then amount = amount + window end
         redis.call('HSET', KEYS[1], 'amount', string.format('%d', amount), 'at', string.format('%d', at))
         redis.call('PEXPIRE', KEYS[1], string.format('%d', at - now + math.ceil(amount / limit) + skew))
         return {is_allowed and 1 or 0, amount, at}",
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
    /// Keeps each counter at `<prefix>:<window>:<end of the window>:<key>`, or for a smooth quota
    /// at `<prefix>:<window>:smooth-<limit>:<key>`. Give each policy its own prefix.
    pub fn new(redis: Redis, prefix: impl Into<String>) -> Self {
        Self { redis, prefix: prefix.into() }
    }

    fn key(&self, request: RateLimitRequest<'_>, period: impl Display) -> Vec<u8> {
        let start = format!("{}:{}:{period}:", self.prefix, request.window_ms());
        // Clients can choose a long key.
        match request.key() {
            long if long.len() > MAX_PLAIN_KEY => {
                [start.as_bytes(), &Sha256::digest(long)].concat()
            }
            key => (start + key).into(),
        }
    }
}

impl RateLimitStore for RedisStore {
    async fn consume(&self, request: RateLimitRequest<'_>) -> Result<RateLimitDecision, BoxError> {
        let (limit, now) = (request.limit(), request.now());
        if let Some(burst) = request.burst() {
            let mut script = TAKE_SMOOTHLY.key(self.key(request, format_args!("smooth-{limit}")));
            let script = script.arg(&[now, limit, request.window_ms(), burst, CLOCK_SKEW_MS]);
            let (is_allowed, amount, at) = self.redis.invoke(script).await?;
            return Ok(Debt { amount, at }.decision(request, burst, is_allowed));
        }
        let mut script = TAKE_FROM_WINDOW.key(self.key(request, request.reset_at()));
        // A counter outlives its window, or a replica whose clock lags would start it anew.
        let script = script.arg(limit).arg(request.reset_at() - now + CLOCK_SKEW_MS);
        Ok(match self.redis.invoke(script).await? {
            0 => request.decide(false),
            count => request.decide(true).with_remaining(limit.saturating_sub(count)),
        })
    }

    fn supports_smooth(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), ConfigError> {
        let problem = || ConfigError::new("Rate-limit Redis prefix must not be empty");
        (!self.prefix.is_empty()).then_some(()).ok_or_else(problem)
    }
}
