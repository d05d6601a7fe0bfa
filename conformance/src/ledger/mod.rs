//! The `ledger` profile: accounts that commands change, on SQLite or PostgreSQL, and a relay.

mod accounts;
mod api;
mod books;
mod posting;

use std::time::Duration;

use netscript_service::auth::StaticCredentials;
use netscript_service::axum::body::{Body, to_bytes};
use netscript_service::axum::response::{IntoResponse, Response};
use netscript_service::commands::relay::{Backoff, Relay, WebhookSink};
use netscript_service::commands::{CanonicalJson, PostgresStore, SqliteStore};
use netscript_service::http::StatusCode;
use netscript_service::http::header::CONTENT_TYPE;
use netscript_service::prelude::*;
use netscript_service::{RouteMethod, ServiceBuilder};

use accounts::{Accounts, MIGRATION};
use api::LedgerContract;
use books::Books;

pub(crate) fn contract() -> Contract {
    LedgerContract::contract()
}

pub(crate) async fn service() -> Result<ServiceBuilder, BoxError> {
    let url = setting("DATABASE_URL").unwrap_or_default();
    match url.split(':').next() {
        Some("sqlite") => {
            let store = SqliteStore::connect(&url).await?;
            store.migrate_with(&[MIGRATION]).await?;
            service_on(store)
        }
        _ if url.is_empty() => Err("DATABASE_URL must name a SQLite or PostgreSQL database".into()),
        _ => {
            let store = PostgresStore::connect(&url).await?;
            store.migrate_with(&[MIGRATION]).await?;
            service_on(store)
        }
    }
}

fn service_on(store: impl Accounts) -> Result<ServiceBuilder, BoxError> {
    let router = LedgerContract::router(Arc::new(Books::new(store.clone())));
    let staff = StaticCredentials::new([
        ("teller-token", Principal::new("user:teller")),
        ("clerk-token", Principal::new("user:clerk")),
    ]);
    let auth = AuthPolicy::guarded(staff)
        .authorizer(ContractAuthorizer::new(router.contract())?)
        .allow_anonymous(["/health", "/api/openapi.json", "/canonical"]);
    let options = ServiceOptions::new("ledger", auth).rpc(RpcOptions::new().batching());
    let service = define_service(router, options).route(RouteMethod::Post, "/canonical", canonical);
    Ok(match setting("WEBHOOK_URL") {
        Some(url) => service.with_relay(relay(store, &url)?),
        None => service,
    })
}

fn relay<S: Accounts>(store: S, url: &str) -> Result<Relay<S>, BoxError> {
    let secret = setting("WEBHOOK_SECRET").ok_or("WEBHOOK_URL needs a WEBHOOK_SECRET")?;
    let webhook = WebhookSink::new(url, &secret)?.with_timeout(Duration::from_secs(1));
    let mut relay = Relay::builder(store)
        .with_sink(posting::DESTINATION, webhook)
        .with_poll_interval(Duration::from_millis(100))
        .with_batch_size(16)
        .with_concurrency(16)
        .with_lease(Duration::from_secs(3))
        .with_backoff(Backoff::fixed(Duration::from_millis(200)));
    if let Some(attempts) = setting("RELAY_MAX_ATTEMPTS") {
        let attempts = attempts.parse().map_err(|_| "RELAY_MAX_ATTEMPTS must be a number")?;
        relay = relay.with_max_attempts(attempts);
    }
    Ok(relay.build()?)
}

/// Answers any JSON with its jcs-v1 text.
async fn canonical(body: Body) -> Response {
    let text = async {
        // The service's body limit still applies.
        let value: serde_json::Value = serde_json::from_slice(&to_bytes(body, usize::MAX).await?)?;
        Ok::<_, BoxError>(CanonicalJson::encode(&value)?.into_string())
    };
    match text.await {
        Ok(text) => ([(CONTENT_TYPE, "application/json")], text).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    }
}

/// An environment variable, unless it is blank.
fn setting(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
