use std::time::Duration;

/// The stock retry policy: how long a failed row waits for its next attempt.
///
/// The default doubles from one second to one hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backoff {
    pub(super) first: Duration,
    pub(super) longest: Duration,
    jitter: bool,
}

impl Backoff {
    /// Doubles from `first` up to `longest`. Each wait is drawn from the upper half of its step,
    /// so that rows which failed together do not return together.
    pub const fn exponential(first: Duration, longest: Duration) -> Self {
        Self { first, longest, jitter: true }
    }

    /// Always waits `delay`.
    pub const fn fixed(delay: Duration) -> Self {
        Self { first: delay, longest: delay, jitter: false }
    }

    /// The wait after attempt number `attempt`, counted from 1. At least a millisecond.
    pub fn delay(&self, attempt: u32) -> Duration {
        let step = self
            .first
            .saturating_mul(2u32.saturating_pow(attempt.saturating_sub(1)))
            .min(self.longest);
        let millis = u64::try_from(step.as_millis()).unwrap_or(u64::MAX).max(1);
        Duration::from_millis(if self.jitter {
            fastrand::u64(millis.div_ceil(2)..=millis)
        } else {
            millis
        })
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::exponential(Duration::from_secs(1), Duration::from_secs(60 * 60))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_retries_last_three_days_whatever_the_jitter() {
        let steps = Backoff { jitter: false, ..Backoff::default() };
        let waits = (1..crate::relay::builder::DEFAULT_ATTEMPTS).map(|it| steps.delay(it) / 2);
        assert!(waits.sum::<Duration>() >= Duration::from_secs(3 * 24 * 60 * 60));
    }

    #[test]
    fn delays_double_up_to_the_longest_without_overflow() {
        fastrand::seed(7);
        for (attempt, step) in
            [(1, 1000), (2, 2000), (5, 16_000), (13, 3_600_000), (10_000, 3_600_000)]
        {
            let delays: Vec<_> =
                (0..50).map(|_| Backoff::default().delay(attempt).as_millis()).collect();
            assert!(delays.iter().all(|delay| (step / 2..=step).contains(delay)), "{attempt}");
            assert!(delays.iter().any(|delay| *delay != delays[0]), "{attempt} has no jitter");
        }
        assert_eq!(Backoff::fixed(Duration::from_millis(200)).delay(9).as_millis(), 200);
    }
}
