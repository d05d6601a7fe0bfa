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
