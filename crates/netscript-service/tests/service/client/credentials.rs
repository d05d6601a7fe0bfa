//! Who gets a credential, and how a service is found.

use netscript_service::ServiceBuilder;
use netscript_service::auth::{
    BrowserAuthenticator, CompositeAuthenticator, InstallationSecret, InternalCredential,
    StaticCredentials,
};
use netscript_service::client::{Client, ClientOptions, HttpTransport, TransportErrorKind};
use netscript_service::prelude::*;

use super::browser::verdict;
use super::failure;
use super::loopback::{Script, ok, reply, serve};
use crate::support::{build_error, run_again, under};

fn secret() -> InstallationSecret {
    InstallationSecret::from_bytes(&[7; 32]).unwrap()
}

fn internal() -> Procedure<(), u8> {
    Procedure::new("reconcile").access(Access::internal())
}

fn anonymous() -> Procedure<(), u8> {
    Procedure::new("status").access(Access::anonymous())
}

fn orders() -> ServiceBuilder {
    let router = Router::new().procedure(internal(), async |_, ()| Ok(1));
    let users = StaticCredentials::new([("user-token", Principal::new("ada"))]);
    let peers = InternalCredential::new(&secret(), "orders").unwrap();
    let auth = AuthPolicy::guarded(CompositeAuthenticator::new(peers).or(users))
        .authorizer(ContractAuthorizer::new(router.contract()).unwrap());
    define_service(router, ServiceOptions::new("orders", auth))
}

#[tokio::test]
async fn only_the_internal_credential_opens_an_internal_procedure() {
    let running = serve(orders()).await;
    let plain = HttpTransport::new(running.origin()).unwrap();
    let call = async |transport| {
        let result = Client::new(transport).call(internal(), ()).await;
        result.map_err(|error| error.remote().unwrap().message().to_owned())
    };
    assert_eq!(call(plain.clone().internal_for("orders", &secret()).unwrap()).await, Ok(1));
    for (transport, reason) in [
        (plain.clone().internal_for("billing", &secret()).unwrap(), "invalid-credential"),
        (plain.clone().bearer("\u{feff}user-token\r\n"), "authz.internal-audience"),
        (plain.clone(), "missing-credential"),
    ] {
        assert_eq!(call(transport).await, Err(reason.into()));
    }
    assert!(plain.internal(&secret()).unwrap_err().to_string().contains("internal_for"));

    let credential = secret().derive_credential("orders").unwrap();
    let in_memory = Client::new(running.app().clone()).with_bearer(credential);
    assert_eq!(in_memory.call(internal(), ()).await.unwrap(), 1);
}

#[tokio::test]
async fn an_anonymous_procedure_gets_no_token() {
    let server = Script::start([ok()]).await;
    let client = Client::new(server.transport().bearer("first"));
    for client in [client.clone(), client.with_bearer("second")] {
        client.call(internal(), ()).await.unwrap();
        client.call(anonymous(), ()).await.unwrap();
        let shown = format!("{:?}", client.with_header("x-api-key", "third"));
        assert!(["first", "second", "third"].iter().all(|token| !shown.contains(token)), "{shown}");
    }
    assert_eq!(server.headers("authorization"), ["Bearer first", "", "Bearer second", ""]);
    assert_eq!(server.headers("cache-control"), ["no-store", "", "no-store", ""]);
}

#[tokio::test]
async fn cleartext_credentials_need_loopback_or_consent() {
    let server = Script::start([ok()]).await;
    // This address reaches the same listener, but is none of those that the rule trusts.
    let plain = HttpTransport::new(format!("http://0.0.0.0:{}", server.port)).unwrap();
    for refusal in [
        plain.clone().internal_for("orders", &secret()).unwrap_err().to_string(),
        build_error(under(
            AuthPolicy::guarded(BrowserAuthenticator::at("http://id.internal").unwrap()),
            Router::new(),
        )),
    ] {
        assert!(refusal.contains("allow_insecure_transport"), "{refusal}");
    }
    let client = Client::new(plain.clone());
    for client in [
        Client::new(plain.clone().bearer("t0ken")),
        client.with_bearer("t0ken"),
        client.with_header("X-API-Key", "t0ken"),
        client.with_header("Cookie", "sid=1"),
    ] {
        assert_eq!(failure(client.call(internal(), ()).await).0, TransportErrorKind::NotSent);
    }
    assert!(server.requests().is_empty());

    client.with_bearer("t0ken").call(anonymous(), ()).await.unwrap();
    let as_peer = plain.allow_insecure_transport().internal_for("orders", &secret()).unwrap();
    Client::new(as_peer).call(internal(), ()).await.unwrap();
    let credential = format!("Bearer {}", secret().derive_credential("orders").unwrap());
    assert_eq!(server.headers("authorization"), ["", &credential]);
}

#[tokio::test]
async fn services_are_found_by_variables_and_reached_without_a_proxy() {
    if std::env::var_os("services__order-desk__http__0").is_some() {
        let transport = HttpTransport::discover("order-desk").unwrap().internal(&secret()).unwrap();
        assert_eq!(Client::new(transport).call(internal(), ()).await.unwrap(), 1);
        let sessions = BrowserAuthenticator::new("id").unwrap();
        assert_eq!(verdict(&sessions, "Bearer a").await, "remote_session_not_active");
        assert!(BrowserAuthenticator::new("absent").is_err());
        return;
    }
    let server =
        Script::start([ok(), reply("200 OK", r#"{"json":{"authenticated":false}}"#)]).await;
    let proxy = Script::start([ok()]).await;
    let (origin, proxy_origin) = (server.origin(), proxy.origin());
    let variables = [
        ("services__order-desk__http__0", &*origin),
        ("services__id__http__0", &*origin),
        ("HTTP_PROXY", &*proxy_origin),
        ("NO_PROXY", ""),
        ("no_proxy", ""),
    ];
    run_again("services_are_found_by_variables", &variables).await;
    let credential = format!("Bearer {}", secret().derive_credential("order-desk").unwrap());
    assert_eq!(server.headers("authorization"), [&credential, "Bearer a"]);
    assert!(proxy.requests().is_empty());
}
