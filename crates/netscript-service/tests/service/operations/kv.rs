//! The compare-and-set store, and Redis as a key-value store.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use netscript_service::kv::{KeyPart, KvEntry, KvStore};
use netscript_service::prelude::*;
use netscript_service::rate_limit::{
    KvRateLimitStore, RateLimit, RateLimitRequest, RateLimitStore,
};
use serde_json::{Value, json};

use crate::support::{build_error, public};

/// Yields after each read, so that requests race.
#[derive(Default)]
struct Racy {
    entries: Mutex<HashMap<Vec<KeyPart>, KvEntry>>,
    writes: Mutex<Vec<(Value, Value, Duration)>>,
}

impl KvStore for Racy {
    async fn get(&self, key: &[KeyPart]) -> Result<Option<KvEntry>, BoxError> {
        let entry = self.entries.lock().unwrap().get(key).cloned();
        tokio::task::yield_now().await;
        Ok(entry)
    }

    async fn compare_and_set(
        &self,
        key: &[KeyPart],
        expected: Option<&str>,
        value: Value,
        time_to_live: Duration,
    ) -> Result<bool, BoxError> {
        let (mut entries, mut writes) = (self.entries.lock().unwrap(), self.writes.lock().unwrap());
        let is_unchanged = entries.get(key).map(KvEntry::version) == expected;
        if is_unchanged {
            writes.push((json!(key), value.clone(), time_to_live));
            entries.insert(key.to_vec(), KvEntry::new(value, writes.len().to_string()));
        }
        Ok(is_unchanged)
    }
}

async fn take(store: &impl RateLimitStore, limit: u64, now: u64) -> Result<bool, BoxError> {
    Ok(store.consume(RateLimitRequest::new("ada", limit, 1000, now)?).await?.is_allowed())
}

#[tokio::test]
async fn a_counter_lives_until_its_window_ends_and_a_refusal_writes_nothing() {
    let kv = Arc::new(Racy::default());
    let store = KvRateLimitStore::new(Arc::clone(&kv), ["app", "login"]);
    for (now, is_allowed) in [(5250, true), (5999, true), (5999, false), (6000, true)] {
        assert_eq!(take(&store, 2, now).await.unwrap(), is_allowed, "{now}");
    }
    let write = |reset_at, count, millis| {
        (
            json!(["app", "login", "ada", 1000, reset_at]),
            json!(count),
            Duration::from_millis(millis),
        )
    };
    assert_eq!(
        *kv.writes.lock().unwrap(),
        [write(6000, 1, 750), write(6000, 2, 1), write(7000, 1, 1000)]
    );
}

#[tokio::test]
async fn processes_that_race_never_admit_more_and_losing_too_often_is_a_refusal() {
    for (limit, attempts, admitted) in [(5, 32, 5), (100, 3, 3)] {
        let kv = Arc::new(Racy::default());
        let process = || KvRateLimitStore::new(Arc::clone(&kv), ["app"]).max_attempts(attempts);
        let answers = join_all((0..20).map(async |_| take(&process(), limit, 0).await)).await;
        assert_eq!(answers.into_iter().flat_map(|a| a.unwrap().then_some(())).count(), admitted);
    }
}

#[tokio::test]
async fn the_calls_of_one_process_never_race_each_other() {
    for (limit, admitted) in [(10_000, 640), (100, 100)] {
        let kv = Arc::new(Racy::default());
        let store = KvRateLimitStore::new(Arc::clone(&kv), ["app"]).max_attempts(1);
        let client = async |_| {
            let mut admitted = 0;
            for _ in 0..10 {
                admitted += u32::from(take(&store, limit, 0).await.unwrap());
            }
            admitted
        };
        assert_eq!(join_all((0..64).map(client)).await.iter().sum::<u32>(), admitted);
        assert_eq!(kv.writes.lock().unwrap().last().unwrap().1, admitted);
    }
}

#[tokio::test]
async fn only_a_whole_number_is_a_counter() {
    for value in [json!("1"), json!(-1), json!(1.5), json!(null)] {
        let kv = Racy::default();
        let key = vec!["app".into(), "ada".into(), 1000.into(), 1000.into()];
        kv.entries.lock().unwrap().insert(key, KvEntry::new(value, "v"));
        let error = take(&KvRateLimitStore::new(kv, ["app"]), 5, 0).await.unwrap_err();
        assert_eq!(error.to_string(), "Invalid rate-limit counter in KV");
    }
}

#[test]
fn bad_options_fail_the_build() {
    let attempts_problem = "Rate-limit max_attempts must be from 1 to 32";
    for (prefix, attempts, problem) in [
        (vec![], 8, "Rate-limit KV prefix must not be empty"),
        (vec!["app"], 0, attempts_problem),
        (vec!["app"], 33, attempts_problem),
    ] {
        let store = KvRateLimitStore::new(Racy::default(), prefix).max_attempts(attempts);
        let limit = RateLimit::new(1, Duration::from_secs(1), store).routes(["/*"]);
        assert_eq!(build_error(public(Router::new()).with_rate_limit(limit)), problem);
    }
}

#[test]
fn a_smooth_quota_is_not_quietly_served_as_a_fixed_one() {
    let store = KvRateLimitStore::new(Racy::default(), ["app"]);
    let limit = RateLimit::new(1, Duration::from_secs(1), store).routes(["/*"]).smooth(1);
    assert!(build_error(public(Router::new()).with_rate_limit(limit)).contains("`smooth` needs"));
}

#[cfg(feature = "redis")]
#[tokio::test]
#[ignore = "needs Redis at TEST_REDIS_URL"]
async fn redis_sets_only_against_the_current_version() -> Result<(), BoxError> {
    let minute = Duration::from_secs(60);
    let redis =
        netscript_service::kv::Redis::new(&std::env::var("TEST_REDIS_URL")?)?.timeout(minute);
    let run = fastrand::u64(..);
    let key = [run.into(), 1.into()];
    assert!(!redis.compare_and_set(&key, Some("none yet"), json!(0), minute).await?);
    assert!(redis.compare_and_set(&key, None, json!({ "a": "é" }), minute).await?);
    assert!(!redis.compare_and_set(&key, None, json!(0), minute).await?);
    assert_eq!(redis.get(&[run.into(), "1".into()]).await?, None);

    let first = redis.get(&key).await?.unwrap();
    assert_eq!(first.value()["a"], "é");
    let rewrite =
        || redis.compare_and_set(&key, Some(first.version()), first.value().clone(), minute);
    assert_eq!((rewrite().await?, rewrite().await?), (true, false));

    let last = redis.get(&key).await?.unwrap();
    assert!(redis.compare_and_set(&key, Some(last.version()), json!(0), Duration::ZERO).await?);
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(redis.get(&key).await?, None);
    Ok(())
}

#[cfg(feature = "redis-tls")]
#[tokio::test]
async fn rediss_starts_its_handshake_beside_a_second_crypto_provider() {
    use tokio::io::AsyncReadExt;

    // The choice of provider is the process's, and another test may have made it.
    if std::env::var_os("IS_ALONE").is_none() {
        return crate::support::run_again("rediss_starts_its", &[("IS_ALONE", "1")]).await;
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("rediss://{}", listener.local_addr().unwrap());
    let redis = netscript_service::kv::Redis::new(&url).unwrap();
    let redis = redis.timeout(Duration::from_secs(60));
    let key = ["key".into()];
    tokio::select! {
        biased;
        first = async { listener.accept().await.unwrap().0.read_u8().await } => {
            assert_eq!(first.unwrap(), 22, "a TLS handshake record");
        }
        outcome = redis.get(&key) => panic!("no handshake: {outcome:?}"),
    }
}
