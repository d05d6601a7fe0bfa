//! Quotas by client address, principal, tenant, input or a key of your own.
//!
//! ```
//! use std::time::Duration;
//! use netscript_service::rate_limit::{MemoryStore, ProxyTrust, RateLimit};
//!
//! let logins = RateLimit::new(5, Duration::from_secs(60), MemoryStore::new())
//!     .procedures(["v1.session.login"])
//!     .trust_proxy(ProxyTrust::cidrs(["10.0.0.0/8"])?);
//! # Ok::<(), netscript_service::ConfigError>(())
//! ```

mod address;
mod kv;
mod layer;
mod limiter;
mod memory;
mod quotas;
#[cfg(feature = "redis")]
mod redis;
mod selection;
mod smooth;
mod store;

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::request::Parts;

pub use address::{ProxyTrust, client_address};
pub use kv::KvRateLimitStore;
pub use layer::RateLimitLayer;
use limiter::Limiter;
pub use memory::MemoryStore;
pub(crate) use quotas::{Quotas, Tally};
use store::DynStore;
pub use store::{RateLimitDecision, RateLimitRequest, RateLimitStore};

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
use crate::{BoxError, Principal};

type KeyFn = dyn Fn(&Parts) -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync;
type TenantFn = dyn Fn(&Principal) -> Option<String> + Send + Sync;
type InputKeyFn = dyn Fn(&dyn Any) -> Option<String> + Send + Sync;

/// Whose quota a call spends.
#[derive(Clone)]
enum Key {
    Address,
    Request(Arc<KeyFn>),
    Principal(Arc<TenantFn>),
    Input { of: TypeId, type_name: &'static str, key: Arc<InputKeyFn> },
}

/// A quota for some routes or procedures, which all share one counter per key.
#[derive(Clone)]
#[must_use]
pub struct RateLimit {
    limit: u64,
    window: Duration,
    store: Arc<dyn DynStore>,
    routes: Vec<String>,
    procedures: Vec<String>,
    key: Key,
    burst: Option<u64>,
    is_announced: bool,
    trust: ProxyTrust,
    ipv6_prefix: u8,
    now: Option<Arc<dyn Fn() -> u64 + Send + Sync>>,
}

impl RateLimit {
    /// Allows each client `limit` requests per `window`. Windows are aligned to the epoch.
    pub fn new(limit: u64, window: Duration, store: impl RateLimitStore) -> Self {
        Self {
            limit,
            window,
            store: Arc::new(store),
            routes: Vec::new(),
            procedures: Vec::new(),
            key: Key::Address,
            burst: None,
            is_announced: false,
            trust: ProxyTrust::nobody(),
            ipv6_prefix: 64,
            now: None,
        }
    }

    /// Selects paths: `/login` exactly, or `/files/*` for `/files` and all under it. A procedure
    /// that one of them leads to is selected on its other paths too.
    pub fn routes(mut self, routes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.routes.extend(routes.into_iter().map(Into::into));
        self
    }

    /// Selects procedures or whole subtrees by dotted name, on REST, on RPC and on every alias.
    pub fn procedures(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.procedures.extend(names.into_iter().map(Into::into));
        self
    }

    /// Counts by this key instead of the client's address. It runs before authentication.
    pub fn key(self, key: impl Fn(&Parts) -> String + Send + Sync + 'static) -> Self {
        self.async_key(move |request| std::future::ready(Ok(key(request))))
    }

    /// Like [`key`](Self::key), for a key that has to be looked up. An error is a 500.
    pub fn async_key<Fut>(self, key: impl Fn(&Parts) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self { key: Key::Request(Arc::new(move |request| Box::pin(key(request)))), ..self }
    }

    /// Counts by the principal's subject, once the call is authorized. A call without a principal
    /// counts by its address.
    pub fn by_principal(self) -> Self {
        self.by_tenant(|_| None)
    }

    /// Like [`by_principal`](Self::by_principal), with one quota for all who have the same value
    /// in this claim, such as `tenant`. A principal without it counts by itself.
    pub fn by_claim(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.by_tenant(move |principal| {
            let claim = principal.claims().get(&name).filter(|claim| !claim.is_null())?;
            Some(claim.as_str().map_or_else(|| claim.to_string(), str::to_owned))
        })
    }

    /// Like [`by_claim`](Self::by_claim), with the tenant that this function finds.
    pub fn by_tenant(
        self,
        tenant: impl Fn(&Principal) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { key: Key::Principal(Arc::new(tenant)), ..self }
    }

    /// Counts by a part of the input, as the handler will get it. Select [`procedures`](Self::procedures)
    /// that all take an `I`. Invalid input runs no handler, and is not counted.
    pub fn by_input<I: 'static>(self, key: impl Fn(&I) -> String + Send + Sync + 'static) -> Self {
        let key = Arc::new(move |input: &dyn Any| input.downcast_ref().map(&key));
        Self { key: Key::Input { of: TypeId::of::<I>(), type_name: type_name::<I>(), key }, ..self }
    }

    /// Gives slots back one by one, `limit` in each `window`, instead of all at its end (GCRA). A
    /// client can take up to `burst` at once. It needs the memory or the Redis store.
    pub fn smooth(self, burst: u64) -> Self {
        Self { burst: Some(burst), ..self }
    }

    /// Sends `RateLimit` and `RateLimit-Policy` with every counted call. A refusal always has them.
    pub fn announce(self) -> Self {
        Self { is_announced: true, ..self }
    }

    /// Reads `X-Forwarded-For` from these proxies. By default it is ignored.
    pub fn trust_proxy(self, trust: ProxyTrust) -> Self {
        Self { trust, ..self }
    }

    /// Groups IPv6 clients by this many leading bits instead of 64.
    pub fn ipv6_prefix(self, bits: u8) -> Self {
        Self { ipv6_prefix: bits, ..self }
    }

    /// Replaces the clock, which gives milliseconds since 1970. For tests.
    pub fn clock(self, now: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self { now: Some(Arc::new(now)), ..self }
    }
}

impl fmt::Debug for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimit")
            .field("limit", &self.limit)
            .field("window", &self.window)
            .field("routes", &self.routes)
            .field("procedures", &self.procedures)
            .finish_non_exhaustive()
    }
}
