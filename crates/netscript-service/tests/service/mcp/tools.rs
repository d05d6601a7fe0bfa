//! From a contract to a list of tools, and from arguments to an input.

use std::time::Duration;

use netscript_service::prelude::*;
use netscript_service::{RouteMethod, ServiceBuilder};
use serde_json::json;

use super::{call, echo, list, post, serve};
use crate::support::{build_error, get, public, under};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Point {
    /// From the left.
    x: u8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    /// Where it stands.
    at: Point,
    branches: Vec<Branch>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Branch {
    tree: Tree,
}

#[contract(path = "v1.garden")]
trait Garden {
    /// Look at a tree
    ///
    /// With all its branches.
    #[procedure(get = "/tree", tool)]
    async fn look(&self, cx: Context, at: Point) -> Result<Vec<Point>, Error>;

    #[procedure(tool = "fell_tree", deprecated)]
    async fn fell(&self, cx: Context) -> Result<(), Error>;

    async fn sell(&self, cx: Context) -> Result<(), Error>;
}

struct Bare;

impl Garden for Bare {
    async fn look(&self, _: Context, at: Point) -> Result<Vec<Point>, Error> {
        Ok(vec![at])
    }

    async fn fell(&self, _: Context) -> Result<(), Error> {
        Ok(())
    }

    async fn sell(&self, _: Context) -> Result<(), Error> {
        Ok(())
    }
}

#[tokio::test]
async fn only_what_opts_in_is_a_tool_and_the_contract_describes_it() {
    let app = serve(GardenContract::router(Arc::new(Bare)));
    let x =
        json!({ "description": "From the left.", "type": "integer", "minimum": 0, "maximum": 255 });
    let point = json!({ "type": "object", "properties": { "x": x }, "additionalProperties": false, "required": ["x"] });
    let points = json!({ "type": "array", "items": point });
    let expected = json!([
        {
            "name": "v1_garden_look",
            "title": "Look at a tree",
            "description": "Look at a tree\n\nWith all its branches.",
            "annotations": { "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true },
            "inputSchema": point,
            "outputSchema": { "type": "object", "properties": { "result": points }, "required": ["result"] },
        },
        {
            "name": "fell_tree",
            "description": "Deprecated.\n\nv1.garden.fell",
            "annotations": { "readOnlyHint": false, "destructiveHint": true, "idempotentHint": false },
            "inputSchema": { "type": "object", "properties": {} },
        },
    ]);
    assert_eq!(list(&app, &[]).await, expected);
    assert_eq!(call(&app, &[], "v1_garden_sell", json!({})).await.json()["error"]["code"], -32602);
    assert_eq!(get(&app, "/").await.json()["endpoints"]["mcp"], "/api/mcp");
}

#[tokio::test]
async fn only_recursive_types_stay_references() {
    let schema = list(&serve(echo::<Tree>("tree")), &[]).await[0]["inputSchema"].take();
    assert_eq!(Vec::from_iter(schema["$defs"].as_object().unwrap().keys()), ["Branch", "Tree"]);
    assert_eq!(schema["properties"]["at"]["description"], "Where it stands.");
    assert_eq!(schema["properties"]["at"]["required"], json!(["x"]));
    let tree = |x| json!({ "at": { "x": 1 }, "branches": [{ "tree": { "at": { "x": x }, "branches": [] } }] });
    assert!(jsonschema::is_valid(&schema, &tree(255)));
    assert!(!jsonschema::is_valid(&schema, &tree(256)));
}

#[tokio::test]
async fn enums_that_are_each_others_variants_become_their_other_variants() {
    #[derive(Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Yin {
        Flag(bool),
        Other(Box<Yang>),
    }
    #[derive(Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Yang {
        Text(String),
        Other(Yin),
    }
    let tool = Procedure::<(), Vec<Yin>>::new("both").tool();
    let app = serve(Router::new().procedure(tool, async |_, ()| {
        Ok([Yang::Text("a".into()), Yang::Other(Yin::Flag(true))]
            .map(|it| Yin::Other(it.into()))
            .into())
    }));
    let schema = list(&app, &[]).await[0]["outputSchema"].take();
    assert_eq!(
        schema["$defs"],
        json!({ "Yin": { "anyOf": [{ "type": "boolean" }, { "type": "string" }] } })
    );
    assert!(jsonschema::is_valid(&schema, &call(&app, &[], "both", json!({})).await.output()));
}

#[tokio::test]
async fn types_that_each_hold_the_next_many_times_make_a_small_schema() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Four<T> {
        all: (T, T, T, T),
    }
    type Many<T> = Four<Four<Four<T>>>;
    let tools = list(&serve(echo::<Box<Many<Many<Point>>>>("many")), &[]).await;
    assert!(tools.to_string().len() < 50_000);
    jsonschema::validator_for(&tools[0]["inputSchema"]).unwrap();
}

#[tokio::test]
async fn an_input_that_is_no_struct_is_one_argument() {
    let app = serve(echo::<Vec<u8>>("list").merge(echo::<Option<Point>>("maybe")));
    let tools = list(&app, &[]).await;
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["input"]));
    assert_eq!(tools[1]["inputSchema"]["required"], json!([]));
    assert_eq!(call(&app, &[], "maybe", json!({})).await.output(), json!({ "result": null }));
    assert_eq!(call(&app, &[], "list", json!({})).await.tool_error()["code"], "BAD_REQUEST");
}

#[tokio::test]
async fn no_integer_is_rounded_on_its_way_in() {
    let digits = u128::MAX.to_string();
    let params = format!(r#"{{"name":"wide","arguments":{{"input":{digits}}}}}"#);
    let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    assert_eq!(post(&serve(echo::<u128>("wide")), &[], body).await.output()["result"], digits);
}

#[tokio::test(start_paused = true)]
async fn a_procedure_keeps_its_own_body_limit_and_timeout() {
    let text = |name| Procedure::<String, usize>::new(name).tool();
    let length = async |_: Context, text: String| Ok(text.len());
    let router = Router::new()
        .procedure(text("usual"), length)
        .procedure(text("large").body_limit(20_000), length)
        .procedure(text("slow").timeout(Duration::from_secs(1)), async |_, _| {
            std::future::pending().await
        });
    let app = public(router).with_body_limit(100).with_mcp().build().unwrap();
    let long = json!({ "input": "x".repeat(19_000) });
    assert_eq!(call(&app, &[], "large", long.clone()).await.output()["result"], 19_000);
    assert_eq!(call(&app, &[], "usual", long).await.tool_error()["code"], "PAYLOAD_TOO_LARGE");
    let slow = call(&app, &[], "slow", json!({ "input": "" })).await;
    assert_eq!(slow.tool_error()["code"], "GATEWAY_TIMEOUT");
}

#[tokio::test]
async fn arguments_are_weighed_before_they_are_parsed() {
    let app = public(echo::<serde_json::Value>("any")).memory_budget(1 << 20).with_mcp();
    let heavy = json!({ "input": vec![[0]; 20_000] });
    let error = call(&app.build().unwrap(), &[], "any", heavy).await.tool_error();
    assert!(error["message"].as_str().unwrap().contains("more memory"), "{error}");
}

#[tokio::test]
async fn tools_need_no_other_mount_and_ignore_the_rpc_router() {
    let auth = || AuthPolicy::public("A test");
    let alone = create_service(echo::<Point>("echo"), "test").with_auth(auth()).with_mcp();
    let other = RpcOptions::new().rpc_router(echo::<String>("echo"));
    let beside = public(echo::<Point>("echo")).with_rpc_options(other).with_mcp();
    for (service, over_rest) in [(alone, 404), (beside, 405)] {
        let app = service.build().unwrap();
        assert_eq!(call(&app, &[], "echo", json!({ "x": 1 })).await.output(), json!({ "x": 1 }));
        assert_eq!(get(&app, "/api/echo").await.status(), over_rest);
    }
}

#[test]
fn what_cannot_be_a_tool_fails_the_build() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "no call is made")]
    struct Keyed {
        #[serde(rename = "idempotencyKey")]
        key: String,
    }
    fn tool<I: Send + 'static, O: 'static>(procedure: Procedure<I, O>) -> Router {
        Router::new().procedure(procedure.tool(), async |_, _| Err(Error::not_found("A test")))
    }
    let plain = |name: &str| Procedure::<(), ()>::new(name);
    for (router, problem) in [
        (tool(plain("a").access(Access::internal())), "its audience is internal"),
        (tool(Procedure::<(), Events<u8>>::new("a")), "its output is a stream"),
        (tool(Procedure::<Vec<File>, ()>::new("a")), "it takes or gives a file"),
        (tool(Procedure::<(), File>::new("a")), "it takes or gives a file"),
        (tool(plain("a").tool_named("a.b")), "its name `a.b` must be"),
        (tool(plain("a").tool_named("")), "its name `` must be"),
        (tool(plain(&"a".repeat(65))), "must be 1 to 64"),
        (tool(plain("a.b")).merge(tool(plain("a_b"))), "`a.b` is the tool `a_b` already"),
        (tool(Procedure::<Keyed, ()>::new("a").idempotent()), "has a field `idempotencyKey`"),
    ] {
        let error = build_error(under(AuthPolicy::guarded_by_host("A test"), router).with_mcp());
        assert!(error.contains("it cannot be a tool") && error.contains(problem), "{error}");
    }

    let successor = plain("new.a").access(Access::internal());
    let router = tool(plain("old.a")).procedure(successor, async |_, ()| Ok(()));
    let moved = RpcOptions::new().deprecated_route("/api/rpc/old", "/api/rpc/new");
    let service = under(AuthPolicy::guarded_by_host("A test"), router).with_rpc_options(moved);
    assert!(build_error(service.with_mcp()).contains("its replacement's audience is internal"));
}

#[test]
fn an_endpoint_that_would_mislead_fails_the_build() {
    let fails = |service: ServiceBuilder, problem| {
        let error = build_error(service.with_mcp());
        assert!(error.contains(problem), "{error}");
    };
    fails(create_service(echo::<u8>("a"), "test"), "MCP needs a posture");
    fails(public(crate::support::echo::<u8>()), "MCP would have no tools");
    fails(public(echo::<u8>("mcp")), "would hide the route `/api/mcp`");
    fails(public(echo::<u8>("a")).route(RouteMethod::Get, "/api/mcp/", async || ""), "would hide");
}
