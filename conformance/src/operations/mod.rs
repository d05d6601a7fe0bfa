//! The `operations` profile: the preset with JWTs, Redis, a database and short timeouts, each
//! turned on by the environment. TLS and telemetry need only their usual variables.

mod procedures;

use std::str::FromStr;
use std::time::Duration;

use netscript_service::auth::{
    CompositeAuthenticator, JwtAlgorithm, JwtAuthenticator, JwtKeys, StaticCredentials,
};
use netscript_service::kv::Redis;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{KvRateLimitStore, RateLimit, RedisStore};
use netscript_service::{Database, HealthCheck, PoolUsage, ServiceBuilder, tracing};

/// So long that no test straddles two windows.
const WINDOW: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(crate) fn contract() -> Contract {
    procedures::router().contract().clone()
}

pub(crate) async fn service() -> Result<ServiceBuilder, BoxError> {
    let mut router = procedures::router();
    if setting("LARGE_FILES")? == Some(true) {
        router = procedures::with_large_files(router);
    }
    let tokens = StaticCredentials::new([("static-token", Principal::new("static"))]);
    let authenticator = match jwt()? {
        Some(jwt) => CompositeAuthenticator::new(jwt).or(tokens),
        None => CompositeAuthenticator::new(tokens),
    };
    let auth =
        AuthPolicy::guarded(authenticator).authorizer(ContractAuthorizer::new(router.contract())?);
    let mut options =
        ServiceOptions::new("operations", auth).rpc(RpcOptions::new().batching().websocket());
    for key in setting::<String>("DATABASES")?.iter().flat_map(|keys| keys.split(',')) {
        options = options.named_database(key, Scripted(key.to_owned()));
    }
    let mut service = define_service(router, options);
    if let Some(timeout) = millis("TIMEOUT_MS")? {
        service = service.header_read_timeout(timeout).body_idle_timeout(timeout);
    }
    if let Some(timeout) = millis("IDLE_TIMEOUT_MS")? {
        service = service.idle_timeout(timeout);
    }
    if let Some(bytes) = setting("MEMORY_BUDGET")? {
        service = service.memory_budget(bytes);
    }
    if setting("METRICS")? == Some(true) {
        service = service.with_metrics();
    }
    match setting::<String>("REDIS_URL")? {
        Some(url) => with_redis(service, Redis::new(&url)?),
        None => Ok(service),
    }
}

fn jwt() -> Result<Option<JwtAuthenticator>, BoxError> {
    if setting("JWT_FROM_ENV")? == Some(true) {
        return Ok(Some(JwtAuthenticator::from_env()?));
    }
    let Some(issuer) = setting::<String>("JWT_ISSUER")? else { return Ok(None) };
    let keys = JwtKeys::discovered()
        .algorithms([JwtAlgorithm::ES256])
        .cooldown(millis("JWT_COOLDOWN_MS")?.unwrap_or(Duration::MAX))
        .max_age(millis("JWT_MAX_AGE_MS")?.unwrap_or(Duration::MAX));
    let jwt = JwtAuthenticator::new(&issuer, "orders", keys)?;
    Ok(Some(jwt.scopes_claim("https://id.example/scp").roles_claim("realm_access.roles")))
}

fn with_redis(service: ServiceBuilder, mut redis: Redis) -> Result<ServiceBuilder, BoxError> {
    if let Some(timeout) = millis("REDIS_TIMEOUT_MS")? {
        redis = redis.timeout(timeout);
    }
    let limit = setting("LIMIT")?.unwrap_or(1000);
    let by_script = RateLimit::new(limit, WINDOW, RedisStore::new(redis.clone(), "script"));
    let by_kv = RateLimit::new(limit, WINDOW, KvRateLimitStore::new(redis.clone(), ["kv"]));
    Ok(service
        .with_rate_limit(by_script.procedures(["limited"]))
        .with_rate_limit(by_kv.procedures(["limitedByKv"]))
        .with_health_check(HealthCheck::kv(redis)))
}

/// A client that works unless its key is `broken`.
struct Scripted(String);

impl Database for Scripted {
    async fn ping(&self) -> Result<(), BoxError> {
        if self.0 == "broken" { Err("no such role".into()) } else { Ok(()) }
    }

    async fn disconnect(&self) -> Result<(), BoxError> {
        tracing::info!(key = self.0, "Disconnected");
        Ok(())
    }

    fn pool_usage(&self) -> Option<PoolUsage> {
        Some(PoolUsage::new(3, 1, 10))
    }
}

fn setting<T: FromStr>(name: &str) -> Result<Option<T>, BoxError> {
    let text = std::env::var(name).ok();
    text.map(|text| text.parse().map_err(|_| format!("{name} is malformed").into())).transpose()
}

fn millis(name: &str) -> Result<Option<Duration>, BoxError> {
    Ok(setting(name)?.map(Duration::from_millis))
}
