//! Procedures as tools. The official clients are in the interop tests.

mod guards;
#[cfg(feature = "testing")]
mod keys;
mod messages;
mod sign_in;
mod tools;

use netscript_service::prelude::*;
use netscript_service::{Input, ServiceApp};
use serde_json::{Value, json};

use crate::support::{Answer, public, send};

type Headers<'a> = &'a [(&'a str, &'a str)];

/// A router whose one tool gives back its input.
fn echo<T: Input + Serialize>(name: &str) -> Router {
    Router::new().procedure(Procedure::<T, T>::new(name).tool(), async |_, input| Ok(input))
}

fn serve(router: Router) -> ServiceApp {
    public(router).with_mcp().build().unwrap()
}

async fn post(app: &ServiceApp, headers: Headers<'_>, body: impl ToString) -> Answer {
    let headers = [headers, &[("content-type", "application/json")]].concat();
    send(app, "POST /api/mcp", &headers, body.to_string()).await
}

async fn request(app: &ServiceApp, headers: Headers<'_>, method: &str, params: Value) -> Answer {
    post(app, headers, json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
        .await
}

async fn call(app: &ServiceApp, headers: Headers<'_>, name: &str, arguments: Value) -> Answer {
    request(app, headers, "tools/call", json!({ "name": name, "arguments": arguments })).await
}

async fn list(app: &ServiceApp, headers: Headers<'_>) -> Value {
    request(app, headers, "tools/list", json!({})).await.json()["result"]["tools"].take()
}

impl Answer {
    fn output(&self) -> Value {
        let mut result = self.json()["result"].take();
        assert!(result["isError"].is_null(), "{}", self.text());
        result["structuredContent"].take()
    }

    fn tool_error(&self) -> Value {
        let result = &self.json()["result"];
        assert_eq!((self.status(), &result["isError"]), (200, &json!(true)), "{}", self.text());
        assert!(result["structuredContent"].is_null());
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
    }
}
