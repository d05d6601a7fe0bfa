mod crowd;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex, PoisonError};

use crowd::{Crowd, Networks};

use super::smooth::Debt;
use super::{RateLimitDecision, RateLimitRequest, RateLimitStore};
use crate::observe::Saturation;
use crate::{BoxError, ConfigError};

/// Keys are kept as 64-bit digests. With a secret seed, nobody can aim at another's counter.
static DIGEST: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// For keys that are digests already.
type Digests<V> = HashMap<u64, V, foldhash::fast::FixedState>;

/// Counters in this process. Each replica of a service counts on its own.
#[derive(Debug)]
#[must_use]
pub struct MemoryStore {
    counters: Mutex<Counters>,
    max_keys: usize,
    saturation: Saturation,
}

#[derive(Debug)]
struct Counters {
    windows: Vec<Window>,
    rates: Vec<Rate>,
}

/// Windows are aligned, so all the counters of one length expire together.
#[derive(Debug, Default)]
struct Window {
    length_ms: u64,
    reset_at: u64,
    counts: Digests<u64>,
    crowd: Crowd,
}

/// The keys of the smooth quotas that have one limit and one window.
#[derive(Debug, Default)]
struct Rate {
    limit: u64,
    window_ms: u64,
    debts: Digests<Debt>,
    crowd: Crowd,
    /// Each key once, with a time before which its debt is not paid off.
    due: BinaryHeap<Reverse<(u64, u64, Option<Networks>)>>,
}

impl MemoryStore {
    /// A store for up to a million live keys.
    pub const fn new() -> Self {
        Self::with_max_keys(1_000_000)
    }

    /// A store that refuses new keys while `max_keys` are live. Known keys carry on. One IPv6
    /// /48 can have a tenth of them, and one /32 a half.
    pub const fn with_max_keys(max_keys: usize) -> Self {
        Self {
            counters: Mutex::new(Counters { windows: Vec::new(), rates: Vec::new() }),
            max_keys,
            saturation: Saturation::new(
                "rate-limit keys",
                "New clients get a 429: the store, or their network's part of it, is full. Raise `with_max_keys`",
            ),
        }
    }
}

/// A request's key, and what decides whether it may be a new one.
struct Key {
    digest: u64,
    networks: Option<Networks>,
    /// The store's `max_keys`, unless it has that many.
    room: Option<usize>,
}

impl Key {
    fn joins(&self, crowd: &mut Crowd) -> bool {
        self.room.is_some_and(|max_keys| self.networks.is_none_or(|it| crowd.join(it, max_keys)))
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

    /// `None` if there is no room for the key.
    fn take_from_window(
        &mut self,
        request: RateLimitRequest<'_>,
        key: &Key,
    ) -> Option<RateLimitDecision> {
        let (length_ms, reset_at) = (request.window_ms(), request.reset_at());
        let new = || Window { length_ms, reset_at, ..Window::default() };
        let window = find_or_add(&mut self.windows, |window| window.length_ms == length_ms, new);
        let count = match window.counts.get_mut(&key.digest) {
            Some(count) => count,
            None => key
                .joins(&mut window.crowd)
                .then(|| window.counts.entry(key.digest).or_default())?,
        };
        let is_allowed = *count < request.limit();
        *count += u64::from(is_allowed);
        Some(
            RateLimitDecision::new(is_allowed, window.reset_at)
                .with_remaining(request.limit().saturating_sub(*count)),
        )
    }

    fn take_smoothly(
        &mut self,
        request: RateLimitRequest<'_>,
        burst: u64,
        key: &Key,
    ) -> Option<RateLimitDecision> {
        let (limit, window_ms) = (request.limit(), request.window_ms());
        let new = || Rate { limit, window_ms, ..Rate::default() };
        let rate =
            find_or_add(&mut self.rates, |it| (it.limit, it.window_ms) == (limit, window_ms), new);
        if let Some(debt) = rate.debts.get_mut(&key.digest) {
            return Some(debt.take(request, burst));
        }
        let debt = key.joins(&mut rate.crowd).then(|| rate.debts.entry(key.digest).or_default())?;
        let decision = debt.take(request, burst);
        rate.due.push(Reverse((debt.paid_off_at(limit), key.digest, key.networks)));
        Some(decision)
    }
}

impl Rate {
    /// Drops up to two keys, which is more than a call can add.
    fn drop_some_paid(&mut self, now: u64) {
        let enough = self.debts.len().saturating_sub(2);
        while self.debts.len() > enough
            && self.due.peek().is_some_and(|Reverse((due, ..))| *due <= now)
            && let Some(Reverse((_, key, networks))) = self.due.pop()
        {
            match self.debts.get(&key).map(|debt| debt.paid_off_at(self.limit)) {
                Some(due) if due > now => self.due.push(Reverse((due, key, networks))),
                _ => {
                    self.debts.remove(&key);
                    networks.into_iter().for_each(|networks| self.crowd.leave(networks));
                }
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
        let digest = DIGEST.hash_one(request.key());
        let networks = request.site.map(|site| Crowd::networks(site, |it| DIGEST.hash_one(it)));
        let mut counters = self.counters.lock().unwrap_or_else(PoisonError::into_inner);
        let room = (counters.sweep(request.now()) < self.max_keys).then_some(self.max_keys);
        let key = Key { digest, networks, room };
        let decision = match request.burst() {
            None => counters.take_from_window(request, &key),
            Some(burst) => counters.take_smoothly(request, burst, &key),
        };
        drop(counters);
        Ok(decision.unwrap_or_else(|| {
            self.saturation.note();
            request.decide(false)
        }))
    }

    fn supports_smooth(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), ConfigError> {
        let problem = || ConfigError::new("Rate-limit max_keys must be positive");
        (self.max_keys > 0).then_some(()).ok_or_else(problem)
    }
}
