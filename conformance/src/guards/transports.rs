//! The `transports` profile: every kind of guard and quota, behind every way in.

use std::time::Duration;

use netscript_service::auth::{
    CompositeAuthenticator, CredentialSource, JwtAuthenticator, JwtKeys, TrustedHeader,
};
use netscript_service::axum::Json;
use netscript_service::axum::extract::Path;
use netscript_service::client::Client;
use netscript_service::http::HeaderMap;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, ProxyTrust, RateLimit};
use netscript_service::{Cors, RouteMethod, ServiceApp, ServiceBuilder};
use serde_json::{Value, json};

use super::{Ran, guarded, recorded, with_raw_routes};

/// So long that no test straddles two windows.
const WINDOW: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Deserialize, JsonSchema)]
struct Note {
    #[serde(default)]
    #[schemars(length(max = 2000))]
    text: String,
}

pub(crate) fn contract() -> Contract {
    router().contract().clone()
}

fn router() -> Router {
    let (anyone, required) = (Access::anonymous, Access::required);
    let procedure = Procedure::<Note, Ran>::new;
    let procedures = [
        procedure("open").access(anyone()),
        procedure("maybe").access(Access::optional()),
        procedure("member").access(required()),
        procedure("write").access(required().with_scopes(["orders:read", "orders:write"])),
        procedure("audit").access(required().with_roles(["admin", "auditor"])),
        procedure("sync").access(Access::internal()),
        procedure("legacy.report"),
        procedure("legacy.orphan"),
        procedure("small").access(anyone()).body_limit(100),
        procedure("byAddress").access(required()),
        procedure("byPrincipal").access(required()),
        procedure("byInput").access(anyone()),
    ];
    procedures.into_iter().map(recorded).fold(Router::new(), Router::merge)
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let in_memory = guarded_service()?.build()?.with_peer(([127, 0, 0, 1], 1).into());
    let relay =
        async move |Path(name): Path<String>, headers: HeaderMap, Json(input): Json<Value>| {
            Json(call_in_memory(in_memory, &name, &headers, input).await)
        };
    Ok(with_raw_routes(guarded_service()?, &[]).route(
        RouteMethod::Post,
        "/in-memory/{name}",
        relay,
    ))
}

fn guarded_service() -> Result<ServiceBuilder, BoxError> {
    let router = router();
    let gateway = TrustedHeader::new("x-user".parse()?).roles("x-roles".parse()?);
    let tokens =
        JwtAuthenticator::new("orders", "orders", JwtKeys::secret(crate::sessions::SECRET))?
            .read_from([
                CredentialSource::authorization("Token"),
                CredentialSource::header("x-access-token"),
                CredentialSource::cookie("jwt"),
            ]);
    let authenticator =
        CompositeAuthenticator::new(tokens).or(guarded::authenticator()?).or(gateway);
    let auth =
        AuthPolicy::guarded(authenticator).authorizer(guarded::authorizer(router.contract(), "")?);
    let rpc = RpcOptions::new().batching().websocket();
    let twice = |name| RateLimit::new(2, WINDOW, MemoryStore::new()).procedures([name]);
    Ok(define_service(router, ServiceOptions::new("orders", auth).rpc(rpc))
        .with_cors(Cors::new().origins(["https://listed.example"]))
        .with_mcp()
        .with_rate_limit(twice("byAddress").trust_proxy(ProxyTrust::cidrs(["127.0.0.1"])?))
        .with_rate_limit(twice("byPrincipal").by_principal())
        .with_rate_limit(twice("byInput").by_input(|note: &Note| note.text.clone())))
}

/// Makes a request's call through the client that needs no socket, and tells what came of it.
async fn call_in_memory(app: ServiceApp, name: &str, headers: &HeaderMap, input: Value) -> Value {
    let passed = headers.iter().filter(|(name, _)| !name.as_str().starts_with("content-"));
    let client = passed.fold(Client::new(app), |client, (name, value)| {
        client.with_header(name, String::from_utf8_lossy(value.as_bytes()))
    });
    match client.call(Procedure::<Value, Value>::new(name), input).await {
        Ok(output) => json!({ "status": 200, "output": output }),
        Err(error) => json!({
            "status": error.status().map(|status| status.as_u16()),
            "message": error.remote().map(|remote| remote.message()),
        }),
    }
}
