//! The tokens of `dev` and of `token`.

use netscript_service::auth::{JwtAuthenticator, JwtKeys};
use netscript_service::http::Request;

use super::*;

/// What a service with the variables that `dev` gave answers to this token.
async fn answer_to(folder: &Folder, token: &str) -> String {
    let variables = environment(folder, "a");
    let key = JwtKeys::secret(folder.read(&variables["NETSCRIPT_JWT_SECRET_FILE"]).trim());
    let (issuer, audience) =
        (&variables["NETSCRIPT_JWT_ISSUER"], &variables["NETSCRIPT_JWT_AUDIENCE"]);
    let router = VaultContract::router(Arc::new(Open));
    let auth = AuthPolicy::guarded(JwtAuthenticator::new(issuer, audience, key).unwrap())
        .authorizer(ContractAuthorizer::new(router.contract()).unwrap());
    let app = define_service(router, ServiceOptions::new("a", auth)).build().unwrap();

    let bearer = format!("Bearer {}", token.trim());
    let request = Request::get("/api/open").header("authorization", bearer).body("").unwrap();
    str::from_utf8(app.request(request).await.unwrap().body()).unwrap().into()
}

#[tokio::test]
async fn the_token_has_the_scopes_and_roles_of_the_contracts_unless_told_otherwise() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    for (arguments, answer) in [
        ("dev", "\"developer\""),
        ("dev --subject user-7", "\"user-7\""),
        ("dev --scope other", "authz.missing-scope:vault:open"),
        ("dev --role other", "authz.missing-role:keeper"),
    ] {
        Dev::start(&mut command(&folder, arguments)).stop(Signal::INT).succeeds();
        assert_has(&answer_to(&folder, &folder.read(".netscript/token")).await, answer);
    }
}

#[tokio::test]
async fn another_user_gets_a_token_while_dev_runs() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    folder.refuses("token ada", "run `netscript dev` first");
    let dev = Dev::start(&mut command(&folder, "dev"));
    for (arguments, answer) in [
        ("token ada", "\"ada\""),
        ("token ada --scope other", "authz.missing-scope:vault:open"),
        ("token ada --role other", "authz.missing-role:keeper"),
    ] {
        assert_has(&answer_to(&folder, &folder.run(arguments).succeeds()).await, answer);
    }
    assert_eq!(answer_to(&folder, &folder.read(".netscript/token")).await, "\"developer\"");
    dev.stop(Signal::INT).succeeds();

    folder.edit("netscript.toml", |text| format!("{text}[auth]\nremote = 'a'"));
    folder.refuses("token ada", "a session that `a` knows");
}
