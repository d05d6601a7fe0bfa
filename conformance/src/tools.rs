//! The `tools` profile: MCP with hard shapes, and the tools that its conformance suite calls.
//! It is public, unless the environment names a JWT issuer.

use netscript_service::auth::JwtAuthenticator;
use netscript_service::prelude::*;
use netscript_service::{McpOptions, ServiceBuilder};
use serde_json::Value;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Natives {
    at: Date,
    big: BigInt,
    wide: u64,
    ratio: f32,
    anything: Value,
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let text = Procedure::<(), String>::new("text").tool_named("test_simple_text");
    let failing = Procedure::<(), ()>::new("fail").tool_named("test_error_handling");
    let mut router = crate::types::shapes::router()
        .procedure(text, async |_, ()| Ok("Some text".to_owned()))
        .procedure(failing, async |_, ()| Err(Error::internal("the password is hunter2")))
        .procedure(Procedure::<(), ()>::new("nothing").tool(), async |_, ()| Ok(()))
        .procedure(Procedure::<Natives, Natives>::new("natives").tool(), async |_, it| Ok(it));
    let mut auth = AuthPolicy::public("A test fixture");
    if std::env::var_os("NETSCRIPT_JWT_ISSUER").is_some() {
        auth = AuthPolicy::guarded(JwtAuthenticator::from_env()?).into();
        for scope in ["read", "write"] {
            let access = Access::required().with_scopes([scope]);
            let scoped = Procedure::<(), String>::new(scope).access(access).tool();
            router = router.procedure(scoped, async |cx, ()| Ok(cx.principal()?.subject().into()));
        }
    }
    let options = McpOptions::new().instructions("Most tools give back their input.");
    Ok(define_service(router, ServiceOptions::new("tools", auth)).with_mcp_options(options))
}
