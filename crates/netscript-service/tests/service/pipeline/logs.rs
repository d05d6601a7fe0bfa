//! What is logged, and what never is.

use netscript_service::prelude::*;
use serde_json::{Value, json};

use crate::support::{Log, echo, get, post, public, send};

#[tokio::test]
async fn debug_logs_show_the_input_without_its_secrets() {
    let log = Log::capture();
    let rpc = RpcOptions::new().debug(true).redact_fields(["IBAN"]);
    let router = echo::<Value>().nest("v1.health", echo::<Value>());
    let app = create_service(router, "test").with_logger().with_rpc_options(rpc).build().unwrap();
    let input = json!({ "name": "shown", "deep": [{ "apiKey": "hidden", "ownIban": "hidden", "prompt": "hidden" }] });
    send(
        &app,
        "POST /api/echo?Token=hidden",
        &[("x-request-id", "r1"), ("cookie", "hidden")],
        input.to_string(),
    )
    .await;
    get(&app, "/api/rpc/echo?data=hidden&%62atch=hidden").await;
    post(&app, "/api/v1/health/echo", "1").await;

    let [started] = &log.lines_with("RPC procedure started")[..] else {
        panic!("{:?}", log.lines_with(""))
    };
    assert!(started.contains("shown") && started.contains("r1"), "{started}");
    assert_eq!(log.lines_with("hidden"), [""; 0]);
}

#[tokio::test]
async fn a_handlers_lines_carry_the_request_id_and_a_path_stays_on_one_line() {
    let log = Log::capture();
    let router = Router::new().procedure(Procedure::<(), ()>::new("work"), async |_, ()| {
        tracing::info!("working");
        Ok(())
    });
    let app = public(router).build().unwrap();
    let answer = post(&app, "/api/work", "").await;
    assert!(log.lines_with("working")[0].contains(answer.header("x-request-id").unwrap()));
    get(&app, "/a%0Aforged").await;
    assert!(log.lines_with("forged").iter().all(|line| line.contains("HTTP request")));
}

#[tokio::test]
async fn an_alias_warns_once() {
    let log = Log::capture();
    let app = create_service(echo::<()>(), "test")
        .with_rpc_options(RpcOptions::new().alias("/rpc"))
        .build()
        .unwrap();
    for (path, warnings) in
        [("/api/rpc/echo", 0), ("/rpc/nothing", 0), ("/rpc/echo", 1), ("/rpc/echo", 1)]
    {
        post(&app, path, "").await;
        assert_eq!(log.lines_with("Deprecated RPC route used").len(), warnings, "{path}");
    }
}

#[tokio::test]
async fn a_query_is_redacted_by_its_words_and_by_the_services_own_fields() {
    let log = Log::capture();
    let rpc = RpcOptions::new().redact_fields(["IBAN"]);
    let app = create_service(echo::<()>(), "test").with_logger().with_rpc_options(rpc);
    let app = app.build().unwrap();
    let secret = "code sig jwt session X-Amz-Signature id_token accessToken apikey API_KEY2 \
                  client_secret user[password] ownIban";
    let harmless = "author keyword monkey design postcode passenger signal";
    for (keys, is_shown) in [(secret, false), (harmless, true)] {
        for (n, key) in keys.split(' ').enumerate() {
            let value = format!("value-{is_shown}-{n}-");
            get(&app, &format!("/?{key}={value}")).await;
            assert_eq!(!log.lines_with(&value).is_empty(), is_shown, "{key}");
        }
    }
    get(&app, "/?filter=%7B%22token%22:%22hidden%22%7D").await;
    assert_eq!(log.lines_with("hidden"), [""; 0]);
}

#[tokio::test]
async fn a_callers_mistake_is_one_warning_and_a_failing_health_procedure_is_an_error() {
    let log = Log::capture();
    let failing = |name: &str, code: &'static str| {
        let procedure = Procedure::<(), ()>::new(name);
        Router::new().procedure(procedure, move |_, ()| async move { Err(Error::new(code)) })
    };
    let router = failing("find", "NOT_FOUND").merge(failing("v1.health.deep", "BAD_GATEWAY"));
    let app = public(router).build().unwrap();
    post(&app, "/api/find", "").await;
    let warnings = log.lines_with("WARN");
    let [line] = &warnings.iter().filter(|it| it.contains("find")).collect::<Vec<_>>()[..] else {
        panic!("{warnings:?}")
    };
    assert!(line.contains("HTTP request completed") && line.contains("NOT_FOUND"), "{line}");

    post(&app, "/api/v1/health/deep", "").await;
    assert!(
        log.lines_with("RPC procedure failed")
            .iter()
            .any(|line| { line.contains("ERROR") && line.contains("v1.health.deep") })
    );
}
