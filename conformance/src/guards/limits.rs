//! The `limits` profile: the order of stages, CORS, health, quotas and the lifecycle.

use std::time::Duration;

use netscript_service::RouteMethod::{All, Get, Post};
use netscript_service::auth::StaticCredentials;
use netscript_service::axum::extract::Request;
use netscript_service::axum::middleware::{Next, from_fn, map_response};
use netscript_service::axum::response::{IntoResponse, Response};
use netscript_service::axum::{Extension, Json};
use netscript_service::bytes::Bytes;
use netscript_service::http::{HeaderValue, Method, StatusCode};
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, ProxyTrust, RateLimit};
use netscript_service::{Cors, Health, HealthCheck, HealthOptions, InternalError, ServiceBuilder};
use serde_json::json;

use super::{Ran, number, setting, with_raw_routes};

pub(crate) fn contract() -> Contract {
    LimitsContract::contract()
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let window = Duration::from_millis(number("RATE_WINDOW_MS")?.unwrap_or(4_000_000_000_000));
    let proxies = ProxyTrust::cidrs(setting("TRUSTED_PROXIES").split_terminator(','))?;
    let by_address = RateLimit::new(3, window, MemoryStore::new())
        .routes(["/api/limited", "/api/rpc/limited", "/burst/*", "/health/*"])
        .trust_proxy(proxies)
        .ipv6_prefix(number("IPV6_PREFIX")?.unwrap_or(64));
    let by_tenant = RateLimit::new(2, window, MemoryStore::with_max_keys(3))
        .routes(["/keyed"])
        .key(|request| {
            let tenant = request.headers.get("x-tenant");
            tenant.map_or("none".into(), |tenant| String::from_utf8_lossy(tenant.as_bytes()).into())
        });
    let token = StaticCredentials::new([("limits-token", Principal::new("user:limits"))]);

    let mut service = create_service(LimitsContract::router(Arc::new(Fixture)), "limits")
        .with_cors(cors())
        .with_logger()
        .layer(from_fn(early))
        .with_health_options(health())
        .with_service_info()
        .layer(map_response(async |response: Response| stamped("x-late", response)))
        .with_rate_limit(by_address)
        .with_rate_limit(by_tenant)
        .with_auth(AuthPolicy::guarded(token).protect(["/private"]))
        .with_rpc_options(RpcOptions::new().batching().websocket())
        .with_openapi()
        .with_docs();
    if setting("BODY_LIMIT") != "default" {
        service = service.with_body_limit(1024);
    }
    if let Some(ms) = number("DRAIN_TIMEOUT_MS")? {
        service = service.drain_timeout(Duration::from_millis(ms));
    }
    if let Some(timeout) = number("READ_TIMEOUT_MS")?.map(Duration::from_millis) {
        service = service.header_read_timeout(timeout).body_idle_timeout(timeout);
    }
    Ok(with_hooks(with_routes(service)))
}

fn cors() -> Cors {
    match setting("CORS_MODE").as_str() {
        "wildcard" => Cors::new().any_origin(),
        "wildcard-credentials" => Cors::new().any_origin().credentials(true),
        "explicit" => Cors::new()
            .origins(["https://explicit.example"])
            .credentials(true)
            .max_age(Duration::from_secs(600))
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(["content-type", "authorization"])
            .expose_headers(["x-early"]),
        _ => Cors::new(),
    }
}

async fn early(request: Request, next: Next) -> Response {
    if request.headers().contains_key("x-reject") {
        return (StatusCode::IM_A_TEAPOT, Json(json!({ "error": "REJECTED" }))).into_response();
    }
    stamped("x-early", next.run(request).await)
}

fn stamped(name: &'static str, mut response: Response) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static("1"));
    response
}

fn health() -> HealthOptions {
    let cache = HealthCheck::new("cache", async || match setting("HEALTH").as_str() {
        "down" => Ok(Health::unhealthy().with_message("warming up")),
        _ => Ok(Health::healthy()),
    });
    let store = HealthCheck::new("store", async || match setting("HEALTH").as_str() {
        "degraded" | "down" => Err("store password is hunter2".into()),
        "hang" => std::future::pending().await,
        _ => Ok(true),
    });
    HealthOptions::new()
        .timeout(Duration::from_millis(300))
        .check(cache)
        .check(store.clone())
        .check(HealthCheck::new("unused", async || Ok(false)).configured(false))
        .readiness_check(store)
}

fn with_routes(service: ServiceBuilder) -> ServiceBuilder {
    let upload = async |body: Bytes| {
        Ran::record("upload", None);
        Json(json!({ "bytes": body.len() }))
    };
    let boom = async || -> Result<(), InternalError> {
        Ran::record("boom", None);
        Err("database password is hunter2".into())
    };
    let vary = async |principal: Option<Extension<Principal>>| {
        let headers = [("vary", "Accept, origin"), ("access-control-allow-origin", "*")];
        (headers, Json(Ran::record("vary", principal.as_deref())))
    };
    with_raw_routes(service, &[(All, "/burst/*", "burst"), (Get, "/keyed", "keyed")])
        .route(Post, "/upload", upload)
        .route(Post, "/private/upload", upload)
        .route(Get, "/boom", boom)
        .route(Get, "/vary", vary)
}

fn with_hooks(service: ServiceBuilder) -> ServiceBuilder {
    let hook = |line: String, fails: bool, failure: &str| -> Result<(), BoxError> {
        println!("{line}");
        if fails { Err(failure.into()) } else { Ok(()) }
    };
    let fails = |name| setting(name) == "fail";
    service
        .on_startup(async move || {
            hook("startup one".into(), fails("STARTUP"), "startup hook failed")
        })
        .on_startup(async move || hook("startup two".into(), false, ""))
        .on_shutdown(async move |why| hook(format!("shutdown one {why}"), false, ""))
        .on_shutdown(async move |why| {
            hook(format!("shutdown two {why}"), fails("SHUTDOWN"), "shutdown hook failed")
        })
}

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Length {
    length: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Delay {
    ms: u32,
}

#[derive(Serialize, JsonSchema)]
struct Seen {
    tenant: Option<String>,
    traceparent: Option<String>,
    tracestate: Option<String>,
}

#[contract]
trait Limits {
    #[procedure(post = "/echo", tool)]
    async fn echo(&self, cx: Context, input: Text) -> Result<Length, Error>;

    #[procedure(get = "/limited", tool)]
    async fn limited(&self, cx: Context) -> Result<Ran, Error>;

    #[procedure(post = "/slow", tool)]
    async fn slow(&self, cx: Context, input: Delay) -> Result<Ran, Error>;

    #[procedure(get = "/context", tool)]
    async fn context(&self, cx: Context<Self::Cx>) -> Result<Seen, Error>;
}

struct Fixture;

struct Tenant(Option<String>);

impl FromCall<Fixture> for Tenant {
    async fn from_call(_: &Fixture, cx: &Context) -> Result<Self, Error> {
        Ok(Self(cx.header("x-tenant").map(str::to_owned)))
    }
}

impl Limits for Fixture {
    type Cx = Tenant;

    async fn echo(&self, cx: Context, input: Text) -> Result<Length, Error> {
        Ran::procedure(&cx);
        Ok(Length { length: input.text.len() })
    }

    async fn limited(&self, cx: Context) -> Result<Ran, Error> {
        Ok(Ran::procedure(&cx))
    }

    async fn slow(&self, cx: Context, Delay { ms }: Delay) -> Result<Ran, Error> {
        let ran = Ran::procedure(&cx);
        tokio::time::sleep(Duration::from_millis(ms.into())).await;
        println!("slow done {ms}");
        Ok(ran)
    }

    async fn context(&self, cx: Context<Tenant>) -> Result<Seen, Error> {
        Ran::procedure(&cx);
        let (traceparent, tracestate) =
            (cx.traceparent().map(Into::into), cx.tracestate().map(Into::into));
        Ok(Seen { tenant: cx.0.clone(), traceparent, tracestate })
    }
}
