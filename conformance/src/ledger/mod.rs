//! The `ledger` profile: accounts that commands change, on SQLite or PostgreSQL, and a relay.

mod accounts;
mod api;
mod books;
mod events;
mod posting;

use std::time::Duration;

use netscript_service::auth::StaticCredentials;
use netscript_service::axum::body::{Body, to_bytes};
use netscript_service::axum::response::{IntoResponse, Response};
use netscript_service::commands::relay::{
    Backoff, Relay, Subscription, WebhookReceiver, WebhookSink,
};
use netscript_service::commands::{
    CanonicalJson, Consumer, Dialect, Feed, PostgresStore, SqlStore, SqliteStore,
};
use netscript_service::http::StatusCode;
use netscript_service::http::header::CONTENT_TYPE;
use netscript_service::prelude::*;
use netscript_service::{RouteMethod, ServiceBuilder};

use accounts::{Accounts, MIGRATION};
use api::LedgerContract;
use books::Books;
use events::{Auditor, Credited, Debited};

pub(crate) fn contract() -> Contract {
    LedgerContract::contract()
}

pub(crate) async fn service() -> Result<ServiceBuilder, BoxError> {
    let url = setting("DATABASE_URL").unwrap_or_default();
    match url.split(':').next() {
        Some("sqlite") => {
            let store = SqliteStore::connect(&url).await?;
            store.migrate_with(&[MIGRATION]).await?;
            service_on(store).await
        }
        _ if url.is_empty() => Err("DATABASE_URL must name a SQLite or PostgreSQL database".into()),
        _ => {
            let store = PostgresStore::connect(&url).await?;
            store.migrate_with(&[MIGRATION]).await?;
            service_on(store).await
        }
    }
}

async fn service_on<DB: Dialect>(store: SqlStore<DB>) -> Result<ServiceBuilder, BoxError>
where
    SqlStore<DB>: Accounts,
{
    let name = setting("SERVICE_NAME").unwrap_or("ledger".into());
    let is_ordered = is_on("ORDERED");
    let feed = Feed::new(store.clone()).on(|Credited(entry)| entry).on(|Debited(entry)| entry);
    let router = LedgerContract::router(Arc::new(Books::new(store.clone(), feed, is_ordered)));
    let staff = StaticCredentials::new([
        ("teller-token", Principal::new("user:teller")),
        ("clerk-token", Principal::new("user:clerk")),
    ]);
    let auth = AuthPolicy::guarded(staff)
        .authorizer(ContractAuthorizer::new(router.contract())?)
        .allow_anonymous(["/health", "/api/openapi.json", "/canonical"]);
    let options = ServiceOptions::new(&name, auth).rpc(RpcOptions::new().batching());
    let mut service =
        define_service(router, options).route(RouteMethod::Post, "/canonical", canonical);
    if let Some(secret) = setting("INBOUND_SECRET") {
        service =
            service.with_webhook("/api/inbound", WebhookReceiver::new(&secret, auditor(&store))?);
    }
    match setting("WEBHOOK_URL") {
        Some(url) => {
            let secret = setting("WEBHOOK_SECRET").ok_or("WEBHOOK_URL needs a WEBHOOK_SECRET")?;
            service =
                service.with_relay(relay(store, WebhookSink::new(&url, &secret)?, is_ordered)?);
        }
        // No relay runs, but the events are to show as pending.
        None if is_ordered => {
            let unused = WebhookSink::new("http://localhost", "whsec_dW51c2Vk")?;
            relay(store.with_service(name), unused, is_ordered)?.register().await?;
        }
        None => {}
    }
    Ok(service)
}

fn auditor<S: Accounts>(store: &S) -> Consumer<S> {
    Consumer::new("auditor", store.clone()).on::<Credited>(Auditor).on::<Debited>(Auditor)
}

fn relay<DB: Dialect>(
    store: SqlStore<DB>,
    webhook: WebhookSink,
    is_ordered: bool,
) -> Result<Relay<SqlStore<DB>>, BoxError>
where
    SqlStore<DB>: Accounts,
{
    let webhook = webhook.with_timeout(Duration::from_secs(1));
    let mut relay = Relay::builder(store.clone())
        .with_sink(posting::DESTINATION, webhook.clone())
        .with_poll_interval(Duration::from_millis(100))
        .with_batch_size(16)
        .with_concurrency(16)
        .with_lease(Duration::from_secs(3))
        .with_backoff(Backoff::fixed(Duration::from_millis(200)));
    if is_ordered {
        let subscription = Subscription::new(posting::DESTINATION, webhook);
        relay = relay.with_subscription(subscription.to::<Credited>().to::<Debited>());
    }
    if is_on("CONSUMER") {
        relay = relay.with_subscription(auditor(&store));
    }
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

fn is_on(name: &str) -> bool {
    setting(name).is_some_and(|value| value == "true")
}
