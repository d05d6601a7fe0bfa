//! Smooth quotas, in each store that has them.

use netscript_service::rate_limit::{MemoryStore, RateLimitRequest, RateLimitStore};

const START: u64 = 1_800_000_000_123;

/// Whether a slot was taken, how many are left, and when the next comes back.
async fn take(
    store: &impl RateLimitStore,
    key: &str,
    (limit, window, burst): (u64, u64, u64),
    at: u64,
) -> (bool, u64, u64) {
    let request =
        RateLimitRequest::new(key, limit, window, START + at).unwrap().smooth(burst).unwrap();
    let decision = store.consume(request).await.unwrap();
    (decision.is_allowed(), decision.remaining().unwrap_or(0), decision.reset_at() - START)
}

/// Holds `store` to GCRA as it is usually written, with a theoretical arrival time.
async fn follows_gcra(store: impl RateLimitStore) {
    let mut rng = fastrand::Rng::with_seed(7);
    for rate @ (limit, window, burst) in
        [(3, 1000, 3), (7, 60_000, 1), (5000, 1000, 20), (1, 50, 4)]
    {
        // Times are in units of 1/limit ms, in which the interval is whole.
        let (mut at, mut arrival, mut verdicts) = (0, 0, [0, 0]);
        for _ in 0..400 {
            at += if rng.u8(..30) == 0 { rng.u64(..=window * burst) / limit + 1 } else { 0 };
            let next = u64::max(arrival, at * limit) + window;
            let is_due = next <= at * limit + burst * window;
            arrival = if is_due { next } else { arrival };
            let left = (at * limit + burst * window - arrival) / window;
            let comes_back = (arrival + (left + 1) * window - burst * window).div_ceil(limit);
            assert_eq!(
                take(&store, "a", rate, at).await,
                (is_due, left, comes_back),
                "{rate:?} at {at}"
            );
            verdicts[usize::from(is_due)] += 1;
        }
        assert!(verdicts.iter().all(|count| *count > 3), "{rate:?}: {verdicts:?}");
    }
    // Replicas whose clocks differ earn no time twice, and a clock that is set back locks nobody out.
    let minute = 60_000;
    for (at, is_allowed) in
        [(minute, true), (minute - 900, false), (minute + 900, false), (0, false), (1000, true)]
    {
        assert_eq!(take(&store, "b", (1, 1000, 1), at).await.0, is_allowed, "at {at}");
    }
}

#[tokio::test]
async fn in_memory() {
    follows_gcra(MemoryStore::new()).await;
}

#[cfg(feature = "redis")]
#[tokio::test]
#[ignore = "needs Redis at TEST_REDIS_URL"]
async fn on_redis() {
    let redis =
        netscript_service::kv::Redis::new(&std::env::var("TEST_REDIS_URL").unwrap()).unwrap();
    let (redis, prefix) =
        (redis.timeout(std::time::Duration::from_secs(60)), fastrand::u64(..).to_string());
    follows_gcra(netscript_service::rate_limit::RedisStore::new(redis, prefix)).await;
}

#[tokio::test]
async fn a_key_leaves_the_memory_store_when_its_debt_is_paid_and_no_sooner() {
    let store = MemoryStore::with_max_keys(1);
    for (key, at, is_allowed) in
        [("a", 0, true), ("a", 1, true), ("b", 1999, false), ("b", 2000, true)]
    {
        assert_eq!(take(&store, key, (1, 1000, 2), at).await.0, is_allowed, "{key} at {at}");
    }
}
