//! The `guarded` profile: the preset, with the contract authorizer.

use netscript_service::RouteMethod::{All, Get};
use netscript_service::ServiceBuilder;
use netscript_service::auth::{
    Authenticator, AuthnRequest, AuthnResult, CompositeAuthenticator, InstallationSecret,
    InternalCredential, ScopeAuthorizer, ScopeRule, StaticCredentials,
};
use netscript_service::prelude::*;

use super::{ById, plain, recorded, setting, whoami, with_raw_routes};

type Params = std::collections::BTreeMap<String, String>;

pub(crate) fn contract() -> Contract {
    router("").contract().clone()
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let variant = setting("VARIANT");
    let router = router(&variant);
    let rpc = RpcOptions::new().alias("/rpc").batching().websocket();
    let auth = match variant.as_str() {
        "unguarded" => {
            return Ok(create_service(router, "orders").with_health().with_rpc_options(rpc));
        }
        "public" => AuthPolicy::public("Acceptance fixture"),
        "host" => AuthPolicy::guarded_by_host("A gateway"),
        "blank-reason" => AuthPolicy::public("   "),
        _ => AuthPolicy::guarded(authenticator()?)
            .authorizer(authorizer(router.contract(), &variant)?)
            .allow_anonymous(["/health", "/api/openapi.json", "/api/docs"])
            .into(),
    };
    let service =
        define_service(router, ServiceOptions::new("orders", auth).version("2.1.0").rpc(rpc));
    Ok(with_raw_routes(
        service,
        &[
            (All, "/api/tools/mcp", "mcp"),
            (Get, "/api/tools/mcp-admin", "mcp-admin"),
            (Get, "/api/tools/mcp/nested", "mcp-nested"),
            (Get, "/hooks/ping", "hook"),
            (Get, "/health/deep", "deep"),
            (Get, "/open", "open"),
        ],
    ))
}

fn router(variant: &str) -> Router {
    let (anonymous, required, internal) = (Access::anonymous, Access::required, Access::internal);
    let reader = || required().with_scopes(["orders:read"]);
    let by_id = Procedure::<ById, _>::new;
    let by_params = Procedure::<Params, _>::new;
    let usual = [
        recorded(plain("status").get("/status").access(anonymous())),
        whoami(),
        recorded(plain("orders.list").get("/orders").access(reader())),
        recorded(
            plain("orders.create").post("/orders").access(reader().with_scopes(["orders:write"])),
        ),
        recorded(plain("orders.purge").delete("/orders").access(reader().with_roles(["admin"]))),
        recorded(
            plain("orders.audit").get("/audit").access(required().with_roles(["admin", "auditor"])),
        ),
        recorded(plain("internal.sync").access(internal())),
        recorded(
            plain("internal.wipe").post("/wipe").access(internal().with_scopes(["orders:wipe"])),
        ),
        recorded(by_id("items.get").get("/items/{id}").access(anonymous())),
        recorded(plain("items.admin").get("/items/admin").access(internal())),
        recorded(by_id("keys.get").get("/keys/{id}").access(internal())),
        recorded(plain("keys.public").get("/keys/public").access(anonymous())),
        recorded(by_params("files.read").get("/files/{+path}").access(anonymous())),
        recorded(by_id("files.meta").get("/files/{id}/meta").access(internal())),
        recorded(plain("drafts").get("/docs/drafts").access(required())),
        recorded(plain("legacy.report").get("/legacy/report")),
        recorded(plain("legacy.orphan").get("/legacy/orphan")),
    ];
    let extra = match variant {
        "optional" => recorded(plain("maybe").get("/maybe").access(Access::optional())),
        "shared-route" => recorded(by_params("twin").get("/items/{slug}").access(internal())),
        _ => Router::new(),
    };
    usual.into_iter().fold(Router::new(), Router::merge).merge(extra)
}

pub(super) fn authenticator() -> Result<impl Authenticator, ConfigError> {
    let internal = InternalCredential::new(&InstallationSecret::load()?, "orders")?;
    let user = |name| Principal::new(format!("user:{name}"));
    let writer = user("writer").with_scopes(["orders:read", "orders:write", "tools:use"]);
    let lookalike = Principal::new("netscript:internal")
        .with_scopes(["orders:sync"])
        .with_roles(["internal", "service"])
        .with_claim("audience", "orders");
    let tokens = StaticCredentials::new([
        ("plain-token", user("plain")),
        ("reader-token", user("reader").with_scopes(["orders:read"])),
        ("writer-token", writer.with_claim("tenant", "acme")),
        ("staff-token", user("staff").with_roles(["admin"])),
        (
            "admin-token",
            user("admin").with_scopes(["orders:read"]).with_roles(["admin", "auditor"]),
        ),
        ("lookalike-token", lookalike),
    ]);
    Ok(CompositeAuthenticator::new(internal.with_scopes(["orders:sync"]))
        .or(tokens)
        .or(SessionCookie))
}

struct SessionCookie;

impl Authenticator for SessionCookie {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        match request.cookie("sid") {
            None => Ok(AuthnResult::missing()),
            Some("broken") => Err("session store password is hunter2".into()),
            Some("good") => Ok(AuthnResult::accept(Principal::new("user:cookie"))
                .with_header("x-session".parse()?, "refreshed".parse()?)
                .with_cookie("sid=next; HttpOnly".parse()?)
                .with_cookie("csrf=1".parse()?)),
            Some(_) => Ok(AuthnResult::reject("session-expired")),
        }
    }
}

pub(super) fn authorizer(
    contract: &Contract,
    variant: &str,
) -> Result<ContractAuthorizer, ConfigError> {
    let rules = [("/legacy/report", "orders:read"), ("/report", "never"), ("/whoami", "never")]
        .map(|(end, scope)| {
            ScopeRule::when(move |request| request.path().ends_with(end)).scopes([scope])
        });
    let authorizer = ContractAuthorizer::new(contract)?
        .fallback(ScopeAuthorizer::new(rules).deny_by_default(false))
        .raw_route("/api/tools/mcp", Access::required().with_scopes(["tools:use"]))?
        .raw_route("/hooks/ping", Access::required())?
        .raw_route("/health/deep", Access::required())?;
    match variant {
        "raw-pattern" => authorizer.raw_route("/api/tools/*", Access::required()),
        "raw-overlap" => authorizer.raw_route("/rpc/extra", Access::required()),
        _ => Ok(authorizer),
    }
}
