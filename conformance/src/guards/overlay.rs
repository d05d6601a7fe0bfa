//! The `overlay` profile: the builder, with a few protected procedures among public ones.

use netscript_service::auth::{
    Authorizer, AuthzDecision, AuthzRequest, CompositeAuthenticator, InstallationSecret,
    InternalCredential, OverlayAuthorizer, ScopeAuthorizer, ScopeRule, TrustedHeader,
};
use netscript_service::prelude::*;
use netscript_service::{RouteMethod, ServiceBuilder};

use super::{ById, plain, recorded, setting, whoami, with_raw_routes};

pub(crate) fn contract() -> Contract {
    router().contract().clone()
}

fn router() -> Router {
    let procedures = [
        recorded(plain("browse").get("/browse")),
        recorded(plain("other").get("/other")),
        recorded(plain("crash").get("/crash")),
        recorded(plain("status").get("/status").access(Access::anonymous())),
        whoami(),
        recorded(plain("reindex").access(Access::internal())),
        recorded(Procedure::<ById, _>::new("items.get").get("/items/{id}")),
        recorded(plain("items.admin").get("/items/admin").access(Access::internal())),
    ];
    procedures.into_iter().fold(Router::new(), Router::merge)
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let router = router();
    let internal = InternalCredential::new(&InstallationSecret::load()?, "catalog")?;
    let gateway = TrustedHeader::new("x-user".parse()?)
        .scopes("x-scopes".parse()?)
        .roles("x-roles".parse()?)
        .claims("x-claims".parse()?);
    let guarded = AuthPolicy::guarded(CompositeAuthenticator::new(internal).or(gateway));
    let overlay = OverlayAuthorizer::new(router.contract())?;
    let auth = match setting("VARIANT").as_str() {
        "fallback" => {
            let browse = ScopeRule::when(|request| request.path().ends_with("/browse"))
                .scopes(["catalog:read"]);
            guarded.authorizer(overlay.fallback(Flaky(ScopeAuthorizer::new([browse]))))
        }
        _ => guarded.authorizer(overlay).allow_anonymous(["/api", "/health"]),
    };
    let service = create_service(router, "catalog")
        .with_health()
        .with_rpc_options(RpcOptions::new().websocket())
        .with_auth(auth);
    Ok(with_raw_routes(service, &[(RouteMethod::Get, "/api/extra", "extra")]))
}

struct Flaky(ScopeAuthorizer);

impl Authorizer for Flaky {
    async fn authorize(&self, request: AuthzRequest<'_>) -> Result<AuthzDecision, BoxError> {
        if request.path().ends_with("/crash") {
            return Err("policy store password is hunter2".into());
        }
        self.0.authorize(request).await
    }
}
