//! The key-value port, which rate limits and a health check can be built on.

#[cfg(feature = "redis")]
mod redis;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

#[cfg(feature = "redis")]
pub use self::redis::Redis;
use crate::BoxError;

/// A store of JSON values that can be changed atomically.
pub trait KvStore: Send + Sync + 'static {
    /// The entry under `key`, unless there is none or it has expired. Fails if the store does.
    fn get(
        &self,
        key: &[KeyPart],
    ) -> impl Future<Output = Result<Option<KvEntry>, BoxError>> + Send;

    /// Stores `value` for `time_to_live` under a new version, if the entry's version is still
    /// `expected` or, for `None`, if there still is no entry. Says whether it did. Fails if the
    /// store does.
    fn compare_and_set(
        &self,
        key: &[KeyPart],
        expected: Option<&str>,
        value: Value,
        time_to_live: Duration,
    ) -> impl Future<Output = Result<bool, BoxError>> + Send;
}

impl<S: KvStore> KvStore for Arc<S> {
    fn get(
        &self,
        key: &[KeyPart],
    ) -> impl Future<Output = Result<Option<KvEntry>, BoxError>> + Send {
        S::get(self, key)
    }

    fn compare_and_set(
        &self,
        key: &[KeyPart],
        expected: Option<&str>,
        value: Value,
        time_to_live: Duration,
    ) -> impl Future<Output = Result<bool, BoxError>> + Send {
        S::compare_and_set(self, key, expected, value, time_to_live)
    }
}

/// One part of a key. The number `1` and the text `"1"` are different parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum KeyPart {
    /// A text.
    Text(String),
    /// A whole number.
    Number(u64),
}

impl From<&str> for KeyPart {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for KeyPart {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for KeyPart {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

/// A stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KvEntry {
    value: Value,
    version: String,
}

impl KvEntry {
    /// `value`, with a version that changes whenever the key is written.
    pub fn new(value: Value, version: impl Into<String>) -> Self {
        Self { value, version: version.into() }
    }

    /// The value.
    pub const fn value(&self) -> &Value {
        &self.value
    }

    /// What [`KvStore::compare_and_set`] must be given to replace this entry.
    pub fn version(&self) -> &str {
        &self.version
    }
}
