//! What the call of a procedure adds to a trace.

use std::cell::LazyCell;
use std::time::Instant;

use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use serde_json::Value;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::metrics;
use super::request::Observed;
use crate::{Error, ProcedureInfo};

pub(super) const PROCEDURE: &str = "netscript.rpc.procedure";

const MAX_KEYS: usize = 20;
const MAX_KEY_LENGTH: usize = 128;

#[derive(Default)]
pub(crate) struct CallTrace(Option<Box<Call>>);

struct Call {
    /// The items of a batch cannot share the server span's attributes, so each has its own span.
    own_span: Span,
    context: Context,
    labels: Vec<KeyValue>,
    started: Instant,
}

impl CallTrace {
    pub(super) fn start(
        request: &Observed,
        procedure: &ProcedureInfo,
        input: &LazyCell<Option<Value>, impl FnOnce() -> Option<Value>>,
    ) -> Self {
        let name = procedure.name().to_owned();
        let (mut own_span, mut context) = (Span::none(), request.context.clone());
        // The procedure of a tool, too, is known only once the body is read.
        if request.is_batch || request.is_mcp {
            own_span = tracing::info_span!("call");
            let _ = own_span.set_parent(context);
            context = own_span.context();
            context.span().update_name(name.clone());
            context.span().set_attribute(request.service.clone());
        }
        let (span, label) = (context.span(), KeyValue::new(PROCEDURE, name.clone()));
        if span.is_recording() {
            let (system, transport) =
                if request.is_mcp { ("jsonrpc", "mcp") } else { ("orpc", "orpc") };
            let tool = request.is_mcp.then(|| procedure.tool_name()).flatten();
            span.set_attributes(tool.map(|tool| KeyValue::new("gen_ai.tool.name", tool)));
            span.set_attributes([
                KeyValue::new("rpc.system", system),
                KeyValue::new("netscript.rpc.transport", transport),
                KeyValue::new("rpc.method", name),
                label.clone(),
            ]);
            span.set_attributes(
                input.as_ref().and_then(keys).map(|keys| KeyValue::new("rpc.input_keys", keys)),
            );
            span.add_event("rpc.procedure.start", Vec::new());
        }
        let labels = vec![request.service.clone(), label];
        Self(Some(Box::new(Call { own_span, context, labels, started: Instant::now() })))
    }

    /// The span to run the handler in, if that is another than the request's.
    #[inline]
    pub(crate) fn span(&self) -> Span {
        self.0.as_ref().map_or_else(Span::none, |call| call.own_span.clone())
    }

    #[inline]
    pub(crate) fn end(self, error: Option<&Error>) {
        if let Some(call) = self.0 {
            call.end(error);
        }
    }
}

impl Call {
    /// Only what the client is told goes into the span: a hidden cause can hold a secret.
    fn end(mut self, error: Option<&Error>) {
        let span = self.context.span();
        match error {
            None => span.add_event("rpc.procedure.success", Vec::new()),
            Some(error) => {
                let code = KeyValue::new("rpc.error.code", error.code().to_owned());
                let details = vec![
                    code.clone(),
                    KeyValue::new("rpc.error.message", error.message().to_owned()),
                    KeyValue::new("rpc.error.status", i64::from(error.status().as_u16())),
                ];
                span.set_attributes(details.clone());
                span.add_event("rpc.procedure.error", details);
                if error.status().is_server_error() {
                    span.set_status(Status::error(error.message().to_owned()));
                }
                self.labels.push(code);
            }
        }
        metrics::record_call(self.started, &self.labels);
    }
}

fn keys(input: &Value) -> Option<String> {
    let keys = input.as_object()?.keys().take(MAX_KEYS);
    let keys: Vec<_> = keys.map(|key| &key[..key.floor_char_boundary(MAX_KEY_LENGTH)]).collect();
    Some(keys.join(",")).filter(|keys| !keys.is_empty())
}
