use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, Script, ScriptInvocation};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{KeyPart, KvEntry, KvStore};
use crate::{BoxError, ConfigError};

/// Redis refuses an expiry that overflows its clock.
const MAX_TIME_TO_LIVE_MS: u128 = 1 << 53;

/// Finding its own new version means that an earlier try got through.
static COMPARE_AND_SET: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local version = redis.call('HGET', KEYS[1], 'version') or ''
         if version == ARGV[2] then return 1 end
         if version ~= ARGV[1] then return 0 end
         redis.call('HSET', KEYS[1], 'version', ARGV[2], 'value', ARGV[3])
         redis.call('PEXPIRE', KEYS[1], ARGV[4])
         return 1",
    )
});

/// A Redis server. Clones share one connection, which is opened whenever it is needed.
///
/// As a [`KvStore`] it keeps each entry in a hash, named by its key as a JSON list.
#[derive(Clone)]
#[must_use]
pub struct Redis {
    client: Client,
    /// The library's own manager keeps a connection that has gone silent, and fails the first
    /// request after an outage.
    connection: Arc<Mutex<Option<Arc<MultiplexedConnection>>>>,
    timeout: Duration,
}

impl Redis {
    /// Takes `redis://[user:password@]host[:port][/database]`, or `rediss://` with the feature
    /// `redis-tls`. It does not connect yet.
    pub fn new(url: &str) -> Result<Self, ConfigError> {
        // The library's own text can quote the URL, and so its password.
        let client = Client::open(url.trim()).map_err(|_| {
            ConfigError::new(
                "The Redis URL must be redis://[user:password@]host[:port][/database], \
                 or rediss:// with the feature `redis-tls`.",
            )
        })?;
        Ok(Self { client, connection: Arc::default(), timeout: Duration::from_millis(750) })
    }

    /// Replaces the 750 ms that one operation may take, connecting included.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) async fn invoke<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, BoxError> {
        self.run(|mut redis| async move { script.invoke_async(&mut redis).await }).await
    }

    /// Runs `operation`, and once more if its connection turns out to have been closed.
    async fn run<T, Fut>(
        &self,
        operation: impl Fn(MultiplexedConnection) -> Fut,
    ) -> Result<T, BoxError>
    where
        Fut: Future<Output = RedisResult<T>>,
    {
        let mut used = None;
        let attempts = async {
            let first = used.insert(self.connect(None).await?);
            match operation(MultiplexedConnection::clone(first)).await {
                Err(error) if error.is_connection_dropped() => {
                    *first = self.connect(Some(first)).await?;
                    operation(MultiplexedConnection::clone(first)).await
                }
                outcome => outcome,
            }
        };
        let problem = match tokio::time::timeout(self.timeout, attempts).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => format!("Redis failed: {error}"),
            Err(_) => format!("Redis did not answer within {:?}", self.timeout),
        };
        // After a failover, only a new connection reaches the new primary.
        if let (Some(used), Ok(mut shared)) = (used, self.connection.try_lock()) {
            shared.take_if(|shared| Arc::ptr_eq(shared, &used));
        }
        Err(problem.into())
    }

    /// The shared connection, which is replaced if it is the `broken` one.
    async fn connect(
        &self,
        broken: Option<&Arc<MultiplexedConnection>>,
    ) -> RedisResult<Arc<MultiplexedConnection>> {
        let mut shared = self.connection.lock().await;
        shared.take_if(|shared| broken.is_some_and(|broken| Arc::ptr_eq(shared, broken)));
        if let Some(connection) = &*shared {
            return Ok(Arc::clone(connection));
        }
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        Ok(Arc::clone(shared.insert(Arc::new(connection))))
    }
}

impl KvStore for Redis {
    async fn get(&self, key: &[KeyPart]) -> Result<Option<KvEntry>, BoxError> {
        let mut command = redis::cmd("HMGET");
        let command = &*command.arg(serde_json::to_string(key)?).arg("value").arg("version");
        let (value, version): (Option<String>, Option<String>) =
            self.run(|mut redis| async move { command.query_async(&mut redis).await }).await?;
        let Some((value, version)) = value.zip(version) else { return Ok(None) };
        Ok(Some(KvEntry::new(serde_json::from_str(&value)?, version)))
    }

    async fn compare_and_set(
        &self,
        key: &[KeyPart],
        expected: Option<&str>,
        value: Value,
        time_to_live: Duration,
    ) -> Result<bool, BoxError> {
        let mut script = COMPARE_AND_SET.key(serde_json::to_string(key)?);
        let script = &*script
            .arg(expected.unwrap_or_default())
            .arg(new_version())
            .arg(value.to_string())
            .arg(time_to_live.as_millis().clamp(1, MAX_TIME_TO_LIVE_MS).to_string());
        self.invoke(script).await
    }
}

/// Its keys come from the system, so that no two processes make the same versions.
fn new_version() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:016x}", RandomState::new().hash_one(()))
}

impl fmt::Debug for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redis").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
