use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::{Mutex, PoisonError};

use super::smooth::Debt;
use super::{RateLimitDecision, RateLimitRequest, RateLimitStore};
use crate::{BoxError, ConfigError};

/// Counters in this process. Each replica of a service counts on its own.
#[derive(Debug)]
#[must_use]
pub struct MemoryStore {
    counters: Mutex<Counters>,
    max_keys: usize,
}

#[derive(Debug)]
struct Counters {
    windows: Vec<Window>,
    rates: Vec<Rate>,
}

/// Windows are aligned, so all the counters of one length expire together.
#[derive(Debug)]
struct Window {
    length_ms: u64,
    reset_at: u64,
    counts: HashMap<Vec<u8>, u64>,
}

/// The keys of the smooth quotas that have one limit and one window.
#[derive(Debug, Default)]
struct Rate {
    limit: u64,
    window_ms: u64,
    debts: HashMap<Vec<u8>, Debt>,
    /// Each key once, with a time before which its debt is not paid off.
    due: BinaryHeap<Reverse<(u64, Vec<u8>)>>,
}

impl MemoryStore {
    /// A store for up to 10,000 live keys.
    pub const fn new() -> Self {
        Self::with_max_keys(10_000)
    }

    /// A store that refuses new keys while `max_keys` are live. Known keys carry on.
    pub const fn with_max_keys(max_keys: usize) -> Self {
        Self { counters: Mutex::new(Counters { windows: Vec::new(), rates: Vec::new() }), max_keys }
    }
}

impl Counters {
    /// Drops what has expired, or enough of it to make room, and says how many keys are left.
    fn sweep(&mut self, now: u64) -> usize {
        // A request that read the clock just before the next window opened counts in that one.
        // A window further ahead means that the clock was set back.
        self.windows.retain(|it| it.reset_at > now && it.reset_at - now <= 2 * it.length_ms);
        self.rates.iter_mut().for_each(|rate| rate.drop_some_paid(now));
        let counts = self.windows.iter().map(|window| window.counts.len());
        counts.chain(self.rates.iter().map(|rate| rate.debts.len())).sum()
    }

    fn take_from_window(
        &mut self,
        request: RateLimitRequest<'_>,
        has_room: bool,
    ) -> RateLimitDecision {
        let (key, length_ms) = (&*request.short_key(), request.window_ms());
        let new = || Window { length_ms, reset_at: request.reset_at(), counts: HashMap::new() };
        let window = find_or_add(&mut self.windows, |window| window.length_ms == length_ms, new);
        let count = match window.counts.get_mut(key) {
            Some(count) if *count < request.limit() => count,
            None if has_room => window.counts.entry(key.into()).or_default(),
            _ => return RateLimitDecision::new(false, window.reset_at),
        };
        *count += 1;
        RateLimitDecision::new(true, window.reset_at).with_remaining(request.limit() - *count)
    }

    fn take_smoothly(
        &mut self,
        request: RateLimitRequest<'_>,
        burst: u64,
        has_room: bool,
    ) -> RateLimitDecision {
        let (key, limit, window_ms) = (&*request.short_key(), request.limit(), request.window_ms());
        let new = || Rate { limit, window_ms, ..Rate::default() };
        let rate =
            find_or_add(&mut self.rates, |it| (it.limit, it.window_ms) == (limit, window_ms), new);
        if let Some(debt) = rate.debts.get_mut(key) {
            return debt.take(request, burst);
        }
        if !has_room {
            return request.decide(false);
        }
        let mut debt = Debt::default();
        let decision = debt.take(request, burst);
        rate.debts.insert(key.into(), debt);
        rate.due.push(Reverse((debt.paid_off_at(limit), key.into())));
        decision
    }
}

impl Rate {
    /// Drops up to two keys, which is more than a call can add.
    fn drop_some_paid(&mut self, now: u64) {
        let enough = self.debts.len().saturating_sub(2);
        while self.debts.len() > enough
            && self.due.peek().is_some_and(|Reverse((due, _))| *due <= now)
            && let Some(Reverse((_, key))) = self.due.pop()
        {
            match self.debts.get(&key).map(|debt| debt.paid_off_at(self.limit)) {
                Some(due) if due > now => self.due.push(Reverse((due, key))),
                _ => drop(self.debts.remove(&key)),
            }
        }
    }
}

fn find_or_add<T>(all: &mut Vec<T>, fits: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> &mut T {
    let at = all.iter().position(fits).unwrap_or(all.len());
    all.extend((at == all.len()).then(new));
    &mut all[at]
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl RateLimitStore for MemoryStore {
    async fn consume(&self, request: RateLimitRequest<'_>) -> Result<RateLimitDecision, BoxError> {
        let mut counters = self.counters.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room = counters.sweep(request.now()) < self.max_keys;
        Ok(match request.burst() {
            None => counters.take_from_window(request, has_room),
            Some(burst) => counters.take_smoothly(request, burst, has_room),
        })
    }

    fn supports_smooth(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), ConfigError> {
        let problem = || ConfigError::new("Rate-limit max_keys must be positive");
        (self.max_keys > 0).then_some(()).ok_or_else(problem)
    }
}
