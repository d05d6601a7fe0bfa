use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, Script, ScriptInvocation};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::{KeyPart, KvEntry, KvStore};
use crate::{BoxError, ConfigError};

/// Redis refuses an expiry that overflows its clock.
const MAX_TIME_TO_LIVE_MS: u128 = 1 << 53;

/// An attempt to connect may outlast the operations that wait for it, by this much.
const CONNECT_GRACE: Duration = Duration::from_secs(1);

/// A connection, or the task that is opening it.
type Connection = Shared<BoxFuture<'static, Result<MultiplexedConnection, String>>>;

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
    connection: Arc<Mutex<Option<Arc<Connection>>>>,
    timeout: Duration,
}

impl Redis {
    /// Takes `redis://[user:password@]host[:port][/database]`, or `rediss://` with the feature
    /// `redis-tls`. It does not connect yet. Fails on any other URL.
    pub fn new(url: &str) -> Result<Self, ConfigError> {
        #[cfg(feature = "redis-tls")]
        netscript_outbound::ensure_crypto_provider();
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
        let deadline = Instant::now() + self.timeout.min(Duration::from_secs(86_400));
        let late = || format!("Redis did not answer within {:?}", self.timeout);
        let mut may_retry = true;
        loop {
            let shared = self.connection();
            let opened =
                timeout_at(deadline, Connection::clone(&shared)).await.map_err(|_| late())?;
            let (connection, sent) = (opened?, Instant::now());
            let error = match timeout_at(deadline, operation(connection)).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => Some(error),
                // An operation that had little time left says nothing about the connection.
                Err(_) if sent.elapsed() < self.timeout / 2 => return Err(late().into()),
                Err(_) => None,
            };
            // After a failover, only a new connection reaches the new primary.
            self.slot().take_if(|current| Arc::ptr_eq(current, &shared));
            match error {
                Some(error) if error.is_connection_dropped() && std::mem::take(&mut may_retry) => {}
                Some(error) => return Err(format!("Redis failed: {error}").into()),
                None => return Err(late().into()),
            }
        }
    }

    /// The shared connection. It is opened on a task of its own, which no waiter can cancel.
    fn connection(&self) -> Arc<Connection> {
        let mut slot = self.slot();
        slot.take_if(|known| matches!(Connection::clone(known).now_or_never(), Some(Err(_))));
        Arc::clone(slot.get_or_insert_with(|| {
            let (client, patience) =
                (self.client.clone(), self.timeout.saturating_add(CONNECT_GRACE));
            let opening = tokio::spawn(async move {
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(None)
                    .set_response_timeout(None);
                let opening = client.get_multiplexed_async_connection_with_config(&config);
                Ok::<_, BoxError>(timeout(patience, opening).await??)
            });
            let opened = async { opening.await? };
            Arc::new(
                opened
                    .map(|it| it.map_err(|error| format!("Redis failed: {error}")))
                    .boxed()
                    .shared(),
            )
        }))
    }

    fn slot(&self) -> std::sync::MutexGuard<'_, Option<Arc<Connection>>> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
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
