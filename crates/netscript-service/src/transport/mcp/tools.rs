//! Lists the tools, and turns the call of one into the call of its procedure.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use netscript_core::codegen::tools::{self, RESULT};
use netscript_core::contract::IDEMPOTENCY_KEY;
use netscript_core::wire::{JSON, Payload, Protocol, tool};
use serde::Deserialize;
use serde_json::Value;

use super::message::Message;
use crate::auth::MISSING_SCOPE;
use crate::invoke::{Call, Invoker};
use crate::observe::logging::Outcome;
use crate::routing::{Found, Route, Routes};
use crate::support::refusal::Refusal;
use crate::{Access, ConfigError, Contract, ProcedureInfo};

/// What a message may have around arguments that are at their limit.
const FRAME_BYTES: usize = 4 << 10;

pub(crate) struct Tools {
    all: Vec<Tool>,
    /// Those that any tool declares.
    scopes: Vec<String>,
    /// The size of the largest message that a tool could take.
    pub(super) max_bytes: usize,
}

pub(super) struct Tool {
    name: String,
    definition: String,
    wraps_output: bool,
    found: Found,
    pub(super) route: Route,
    procedure: Arc<ProcedureInfo>,
    scopes: Vec<String>,
}

impl Tools {
    pub(crate) fn new(
        contract: &Contract,
        routes: &Routes,
        body_limit: usize,
    ) -> Result<Self, ConfigError> {
        let (mut all, mut max_bytes) = (Vec::new(), body_limit);
        for tools::Tool { procedure, name, definition, wraps_output } in tools::list(contract)? {
            let (found, route) = routes.route_of_tool(procedure);
            let served = &routes.procedures[found];
            if served.access.as_ref().is_some_and(Access::is_internal) {
                return Err(ConfigError::new(format!(
                    "procedure `{}`: it cannot be a tool: its replacement's audience is internal",
                    served.procedure().name()
                )));
            }
            max_bytes = max_bytes.max(served.procedure().body_limit().unwrap_or_default());
            let scopes = served.access.iter().flat_map(Access::scopes).cloned().collect();
            let definition = definition.to_string();
            let procedure = Arc::clone(served.endpoint.procedure());
            all.push(Tool { name, definition, wraps_output, found, route, procedure, scopes });
        }
        if all.is_empty() {
            return Err(ConfigError::new("MCP would have no tools: declare `tool` on a procedure"));
        }
        let mut scopes: Vec<_> = all.iter().flat_map(|tool| tool.scopes.clone()).collect();
        scopes.sort_unstable();
        scopes.dedup();
        Ok(Self { all, scopes, max_bytes: max_bytes.saturating_add(FRAME_BYTES) })
    }

    pub(crate) fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// The members of the list of those that the sender may call.
    pub(super) async fn list(&self, invoker: &Invoker, request: &Call) -> String {
        let mut allowed = Vec::new();
        for tool in &self.all {
            if invoker.sender_may_call(request, &tool.route).await {
                allowed.push(tool.definition.as_str());
            }
        }
        format!(r#""tools":[{}]"#, allowed.join(","))
    }

    pub(super) fn called_by(&self, message: &Message<'_>) -> Option<&Tool> {
        let name =
            message.name().filter(|_| message.method == "tools/call" && message.id.is_some())?;
        self.all.iter().find(|tool| tool.name == name)
    }

    /// Gives the members of the result. A guard's or a quota's refusal is for the host to act on,
    /// and any other failure for the model. `message` was read from `body`.
    pub(super) async fn call(
        &self,
        invoker: &Arc<Invoker>,
        request: &mut Call,
        tool: &Tool,
        message: &Message<'_>,
        body: &Bytes,
    ) -> Result<Response<String>, Box<Refusal>> {
        let arguments = message.params.as_ref().and_then(|params| params.arguments);
        let arguments = arguments.map_or("{}".into(), |it| body.slice_ref(it.get().as_bytes()));
        let mut headers = request.head.headers.clone();
        headers.remove(CONTENT_LENGTH);
        // A host sends the same headers with every call.
        headers.remove(IDEMPOTENCY_KEY);
        if tool::has_key_beside_input(&tool.procedure) {
            copy_key(&arguments, &mut headers);
        }
        let mut call = request.of_sender(tool.route.clone(), headers);
        let reply = match invoker.invoke(tool.found, &mut call, arguments.into()).await {
            Ok(admitted) => admitted.run().await,
            Err(refusal) => Err(refusal),
        };
        request.take_over(&mut call);
        let (mut head, json) = match reply.map(Response::into_parts) {
            Ok((head, Payload::Value(json))) => (head, json),
            Ok(_) => return Err(Refusal::internal("a tool gave a file or a stream".into())),
            Err(refusal) if refusal.is_of_the_caller() => {
                return Err(self.ask_for_scopes(refusal, &tool.scopes, request));
            }
            Err(refusal) => {
                let mut failure = refusal.as_failure(Protocol::Tool);
                failure.extensions_mut().insert(tool.outcome(Some(refusal.code())));
                failure.into_parts()
            }
        };
        let members = tool.result(head.status, &String::from_utf8_lossy(&json));
        head.status = StatusCode::OK;
        head.headers.insert(CONTENT_TYPE, JSON);
        Ok(Response::from_parts(head, members))
    }

    /// If a scope is missing, names those that are `needed` and those that the caller has, so that
    /// a new token loses nothing.
    pub(super) fn ask_for_scopes(
        &self,
        refusal: Box<Refusal>,
        needed: &[String],
        request: &Call,
    ) -> Box<Refusal> {
        let Some(missing) = refusal.message().and_then(|it| it.strip_prefix(MISSING_SCOPE)) else {
            return refusal;
        };
        let caller = request.exchange.admission.principal.as_ref();
        let held = self.scopes.iter().filter(|scope| caller.is_some_and(|it| it.has_scope(scope)));
        let mut scopes: Vec<_> = held.chain(needed).map(String::as_str).chain([missing]).collect();
        scopes.sort_unstable();
        scopes.dedup();
        let challenge =
            format!(r#"Bearer error="insufficient_scope", scope="{}""#, scopes.join(" "));
        match challenge.parse() {
            Ok(challenge) => refusal.with_header(WWW_AUTHENTICATE, challenge),
            Err(_) => refusal,
        }
    }
}

impl Tool {
    /// Has the request's log line name the procedure, which its path does not.
    pub(super) fn named_in<B>(&self, mut answer: Response<B>) -> Response<B> {
        answer.extensions_mut().get_or_insert_with(|| self.outcome(None));
        answer
    }

    fn outcome(&self, code: Option<&str>) -> Outcome {
        Outcome { procedure: Arc::clone(&self.procedure), code: code.map(Into::into) }
    }

    /// `json` is the procedure's output or error, or empty if it has no output.
    fn result(&self, status: StatusCode, json: &str) -> String {
        let as_text =
            |text: &str| format!(r#""content":[{{"type":"text","text":{}}}]"#, Value::from(text));
        let structured = |json: &str| format!(r#"{},"structuredContent":{json}"#, as_text(json));
        match json {
            _ if !status.is_success() => as_text(json) + r#","isError":true"#,
            "" => as_text("Done"),
            _ if self.wraps_output => structured(&format!(r#"{{"{RESULT}":{json}}}"#)),
            _ => structured(json),
        }
    }
}

/// The procedure finds the key where it does for any call.
fn copy_key(arguments: &[u8], headers: &mut HeaderMap) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Keyed {
        idempotency_key: Option<String>,
    }
    let key = match serde_json::from_slice(arguments) {
        Ok(Keyed { idempotency_key: None }) => return,
        sent => {
            sent.ok().and_then(|it| HeaderValue::try_from(it.idempotency_key?.into_bytes()).ok())
        }
    };
    // A bad key is refused. Were it left out, an optional one would let each retry take effect.
    headers.insert(IDEMPOTENCY_KEY, key.unwrap_or(HeaderValue::from_static("")));
}
