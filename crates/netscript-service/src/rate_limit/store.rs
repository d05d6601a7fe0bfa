//! The store port.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::{BoxError, ConfigError};

/// Counters can be shared with TypeScript services, whose numbers end here.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// How far the clocks of two replicas may be apart.
pub(super) const CLOCK_SKEW_MS: u64 = 5000;

/// Keeps the counters of a [`RateLimit`](super::RateLimit).
pub trait RateLimitStore: Send + Sync + 'static {
    /// Takes one slot if there is one, atomically. An error is a 500.
    fn consume(
        &self,
        request: RateLimitRequest<'_>,
    ) -> impl Future<Output = Result<RateLimitDecision, BoxError>> + Send;

    /// Whether `consume` honours [`RateLimitRequest::burst`]. Otherwise a smooth quota fails the build.
    fn supports_smooth(&self) -> bool {
        false
    }

    /// Refuses a store that is set up wrongly, before any request.
    fn check(&self) -> Result<(), ConfigError> {
        Ok(())
    }
}

/// Limits that share a store, a key and a window share their counter.
impl<S: RateLimitStore> RateLimitStore for Arc<S> {
    fn consume(
        &self,
        request: RateLimitRequest<'_>,
    ) -> impl Future<Output = Result<RateLimitDecision, BoxError>> + Send {
        S::consume(self, request)
    }

    fn supports_smooth(&self) -> bool {
        S::supports_smooth(self)
    }

    fn check(&self) -> Result<(), ConfigError> {
        S::check(self)
    }
}

/// [`RateLimitStore`] as a trait object.
pub(super) trait DynStore: Send + Sync {
    fn take<'a>(
        &'a self,
        request: RateLimitRequest<'a>,
    ) -> BoxFuture<'a, Result<RateLimitDecision, BoxError>>;

    fn is_smooth_capable(&self) -> bool;

    fn validate(&self) -> Result<(), ConfigError>;
}

impl<S: RateLimitStore> DynStore for S {
    fn take<'a>(
        &'a self,
        request: RateLimitRequest<'a>,
    ) -> BoxFuture<'a, Result<RateLimitDecision, BoxError>> {
        Box::pin(self.consume(request))
    }

    fn is_smooth_capable(&self) -> bool {
        self.supports_smooth()
    }

    fn validate(&self) -> Result<(), ConfigError> {
        self.check()
    }
}

/// A request for one slot. Times are milliseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct RateLimitRequest<'a> {
    key: &'a str,
    limit: u64,
    window_ms: u64,
    now: u64,
    reset_at: u64,
    burst: Option<u64>,
    /// The IPv6 /48 of the address that the key stands for.
    pub(super) site: Option<u64>,
}

impl<'a> RateLimitRequest<'a> {
    /// Fails unless the limit and the window are positive, and all is within 2^53 − 1.
    pub fn new(key: &'a str, limit: u64, window_ms: u64, now: u64) -> Result<Self, ConfigError> {
        for (name, value) in [("limit", limit), ("window, in milliseconds,", window_ms)] {
            if !(1..=MAX_SAFE_INTEGER).contains(&value) {
                return Err(ConfigError::new(format!(
                    "Rate-limit {name} must be from 1 to 2^53 − 1"
                )));
            }
        }
        let reset_at = (now - now % window_ms).saturating_add(window_ms);
        if reset_at > MAX_SAFE_INTEGER {
            return Err(ConfigError::new("Rate-limit window exceeds safe time"));
        }
        Ok(Self { key, limit, window_ms, now, reset_at, burst: None, site: None })
    }

    /// The same request under a smooth quota. Fails unless `burst` is positive, and `burst` windows
    /// are within 2^53 − 1 ms.
    pub fn smooth(self, burst: u64) -> Result<Self, ConfigError> {
        match burst.saturating_mul(self.window_ms) {
            1..=MAX_SAFE_INTEGER => Ok(Self { burst: Some(burst), ..self }),
            _ => Err(ConfigError::new(
                "Rate-limit burst must be positive, and burst times the window within 2^53 − 1 ms",
            )),
        }
    }

    /// How many slots can be taken at once, if the quota is smooth: it has no aligned windows, and
    /// a slot comes back each `window_ms / limit`.
    pub const fn burst(&self) -> Option<u64> {
        self.burst
    }

    /// Whose counter it is.
    pub const fn key(&self) -> &'a str {
        self.key
    }

    /// How many slots a window has.
    pub const fn limit(&self) -> u64 {
        self.limit
    }

    /// The length of a window.
    pub const fn window_ms(&self) -> u64 {
        self.window_ms
    }

    /// The time of the request.
    pub const fn now(&self) -> u64 {
        self.now
    }

    /// The end of the request's window.
    pub const fn reset_at(&self) -> u64 {
        self.reset_at
    }

    /// The decision for this request's window: whether a slot was really taken.
    pub const fn decide(&self, is_allowed: bool) -> RateLimitDecision {
        RateLimitDecision::new(is_allowed, self.reset_at)
    }
}

/// A store's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct RateLimitDecision {
    is_allowed: bool,
    reset_at: u64,
    remaining: Option<u64>,
}

impl RateLimitDecision {
    /// Says whether a slot was taken, and when there are new ones.
    pub const fn new(is_allowed: bool, reset_at: u64) -> Self {
        Self { is_allowed, reset_at, remaining: None }
    }

    /// Says how many slots are left, for the `RateLimit` header.
    pub const fn with_remaining(self, remaining: u64) -> Self {
        Self { remaining: Some(remaining), ..self }
    }

    /// How many slots are left, if the store says.
    pub const fn remaining(&self) -> Option<u64> {
        self.remaining
    }

    /// Whether a slot was taken.
    pub const fn is_allowed(&self) -> bool {
        self.is_allowed
    }

    /// When there are new slots, in milliseconds since 1970.
    pub const fn reset_at(&self) -> u64 {
        self.reset_at
    }
}
