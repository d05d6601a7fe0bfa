//! The arithmetic of a smooth quota (GCRA), in whole numbers.
//!
//! Each call adds `window_ms` to its key's debt, and each millisecond takes `limit` off it. A call
//! is allowed if that leaves the debt within `burst` calls.

use super::store::CLOCK_SKEW_MS;
use super::{RateLimitDecision, RateLimitRequest};

/// A key's debt at a moment.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Debt {
    pub(super) amount: u64,
    pub(super) at: u64,
}

impl Debt {
    /// Adds a call if there is room for it. The script in `redis.rs` does the same.
    pub(super) fn take(&mut self, request: RateLimitRequest<'_>, burst: u64) -> RateLimitDecision {
        let paid = request.now().saturating_sub(self.at).saturating_mul(request.limit());
        self.amount = self.amount.saturating_sub(paid);
        // A clock that lags must not earn the same time twice, unless it was set back.
        if !(request.now()..=request.now() + CLOCK_SKEW_MS).contains(&self.at) {
            self.at = request.now();
        }
        let is_allowed = self.amount + request.window_ms() <= burst * request.window_ms();
        self.amount += if is_allowed { request.window_ms() } else { 0 };
        self.decision(request, burst, is_allowed)
    }

    /// What to tell a caller that has left this debt: its slots, and when it gets one more.
    pub(super) fn decision(
        self,
        request: RateLimitRequest<'_>,
        burst: u64,
        is_allowed: bool,
    ) -> RateLimitDecision {
        let taken = self.amount.div_ceil(request.window_ms()).clamp(1, burst);
        let excess = self.amount.saturating_sub((taken - 1) * request.window_ms());
        let reset_at = self.at.saturating_add(excess.div_ceil(request.limit()));
        RateLimitDecision::new(is_allowed, reset_at).with_remaining(burst - taken)
    }

    pub(super) const fn paid_off_at(self, limit: u64) -> u64 {
        self.at + self.amount.div_ceil(limit)
    }
}
