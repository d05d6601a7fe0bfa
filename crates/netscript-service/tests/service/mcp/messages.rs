//! JSON-RPC and the revisions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{echo, post, request, serve};
use crate::support::send;

fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

#[tokio::test]
async fn only_a_post_of_json_is_read_and_a_notification_runs_nothing() {
    let router = netscript_service::Router::new()
        .procedure(netscript_service::Procedure::<(), ()>::new("crash").tool(), async |_, ()| {
            panic!("a notification ran a tool")
        });
    let (app, log) = (serve(router), crate::support::Log::capture());
    for line in ["GET /api/mcp", "DELETE /api/mcp/"] {
        let answer = send(&app, line, &[], "").await;
        assert_eq!((answer.status(), answer.header("allow")), (405, Some("POST")));
    }
    let form = send(&app, "POST /api/mcp", &[("content-type", "text/plain")], "{}").await;
    assert_eq!(form.status(), 415);
    for method in ["notifications/initialized", "tools/call"] {
        let body = json!({ "jsonrpc": "2.0", "method": method, "params": { "name": "crash" } });
        let answer = post(&app, &[], body).await;
        assert_eq!((answer.status(), answer.text()), (202, ""));
    }
    assert_eq!(log.lines_with("RPC procedure failed"), [""; 0]);
}

#[tokio::test]
async fn a_malformed_message_gets_the_code_of_its_fault() {
    let app = serve(echo::<u8>("echo"));
    let call =
        |params| format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    for (body, code) in [
        (String::new(), -32700),
        (r#"{"jsonrpc":"2.0","#.into(), -32700),
        (format!("[{}]", call("{}")), -32600),
        (r#"["2.0",1,"ping",{}]"#.into(), -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"result":{}}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"prompts/list"}"#.into(), -32601),
        (call("{}"), -32602),
        (call(r#"["echo",{"input":1},null,null]"#), -32602),
        (call(r#"{"name":"echo","arguments":[1]}"#), -32602),
        (call(r#"{"name":"other","name":"echo"}"#), -32602),
    ] {
        assert_eq!(post(&app, &[], &body).await.json()["error"]["code"], code, "{body}");
    }
}

#[tokio::test]
async fn an_id_comes_back_as_it_was_sent() {
    let app = serve(echo::<u8>("echo"));
    for id in ["0", "-1", "18446744073709551617", r#""a\"\u00e9""#] {
        let answer =
            post(&app, &[], format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#)).await;
        assert_eq!(answer.text(), format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#));
    }
}

#[tokio::test]
async fn a_handshake_agrees_on_a_revision_that_has_one() {
    let app = serve(echo::<u8>("echo"));
    for (wanted, agreed) in [
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("2026-07-28", "2025-11-25"),
        ("1999-01-01", "2025-11-25"),
    ] {
        let answer = request(&app, &[], "initialize", json!({ "protocolVersion": wanted })).await;
        assert_eq!(answer.json()["result"]["protocolVersion"], agreed);
        let list =
            request(&app, &[("mcp-protocol-version", agreed)], "tools/list", json!({})).await;
        assert_eq!(list.json()["result"]["tools"][0]["name"], "echo");
    }
    let old = request(&app, &[("mcp-protocol-version", "1999-01-01")], "ping", json!({})).await;
    assert_eq!((old.status(), &old.json()["error"]["code"]), (400, &json!(-32022)));
}

#[tokio::test]
async fn the_headers_of_a_stateless_call_must_name_its_tool_once() {
    let app = serve(echo::<u8>("echo"));
    for (names, status) in [
        (&["echo"][..], 200),
        (&["=?base64?ZWNobw==?="], 200),
        (&[], 400),
        (&["Echo"], 400),
        (&["echo", "other"], 400),
    ] {
        let mut headers =
            vec![("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call")];
        headers.extend(names.iter().map(|name| ("mcp-name", *name)));
        let params = stateless(json!({ "name": "echo", "arguments": { "input": 1 } }));
        assert_eq!(
            request(&app, &headers, "tools/call", params).await.status(),
            status,
            "{names:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_message_gets_json_and_never_a_500(
        edits in prop::collection::vec((any::<prop::sample::Index>(), r#"[\[\]{}",:\\0-9eé ]{0,2}|\\ud800|null"#), 1..4),
    ) {
        let params = json!({ "name": "echo", "arguments": { "input": ["a", { "b": 1 }] } });
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let mut parts: Vec<_> = body.to_string().chars().map(String::from).collect();
        for (place, text) in edits {
            *place.get_mut(&mut parts) = text;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let answer = runtime.block_on(async { post(&serve(echo::<Value>("echo")), &[], parts.concat()).await });
        prop_assert!(answer.status() < 500 && !answer.text().contains("INTERNAL"), "{}", answer.text());
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(answer.text()).is_ok();
        prop_assert!(is_json || answer.status() == 202, "{}", answer.text());
    }
}
