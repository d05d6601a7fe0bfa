//! The server span of a request.

use std::cell::LazyCell;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use http::header::{HOST, USER_AGENT};
use http::request::Parts;
use http::uri::Authority;
use http::{Method, StatusCode, Version};
use netscript_core::contract::COMPONENT;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::call::{CallTrace, PROCEDURE};
use super::{metrics, propagation};
use crate::observe::logging::Redactor;
use crate::routing::{Route, Routes, Target};
use crate::{ProcedureInfo, Transport};

const MAX_USER_AGENT: usize = 256;

/// Empty unless something takes spans or metrics.
#[derive(Clone, Default)]
pub(crate) struct RequestTrace(Option<Arc<Observed>>);

pub(super) struct Observed {
    pub(super) context: Context,
    pub(super) service: KeyValue,
    pub(super) is_batch: bool,
    pub(super) is_mcp: bool,
    /// The attributes that have few values, for metrics.
    labels: Vec<KeyValue>,
    started: Instant,
}

impl RequestTrace {
    /// Makes `span`, which must not have been entered yet, the server span.
    #[inline]
    pub(crate) fn start(
        span: &Span,
        (service, redactor): (&str, &Redactor),
        routes: &Routes,
        route: &Route,
        head: &Parts,
        peer: Option<SocketAddr>,
    ) -> Self {
        // This fails at once if the subscriber has no OpenTelemetry layer.
        let is_observed = span.set_parent(Context::new()).is_ok() || metrics::are_wanted();
        Self(
            is_observed.then(|| {
                Arc::new(Observed::new(span, (service, redactor), routes, route, head, peer))
            }),
        )
    }

    pub(crate) fn end(&self, status: StatusCode) {
        let Some(observed) = &self.0 else { return };
        let (span, code) = (observed.context.span(), i64::from(status.as_u16()));
        let mut outcome = vec![KeyValue::new("http.response.status_code", code)];
        if status.is_server_error() {
            outcome.push(KeyValue::new("error.type", code.to_string()));
            span.set_status(Status::error(""));
        }
        span.set_attribute(KeyValue::new("netscript.http.status_code", code));
        span.set_attributes(outcome.clone());
        outcome.extend_from_slice(&observed.labels);
        metrics::record_request(observed.started, &outcome);
    }

    #[inline]
    pub(crate) fn call(
        &self,
        procedure: &ProcedureInfo,
        input: &LazyCell<Option<Value>, impl FnOnce() -> Option<Value>>,
    ) -> CallTrace {
        self.0
            .as_ref()
            .map(|request| CallTrace::start(request, procedure, input))
            .unwrap_or_default()
    }
}

impl Observed {
    fn new(
        span: &Span,
        (service, redactor): (&str, &Redactor),
        routes: &Routes,
        route: &Route,
        head: &Parts,
        peer: Option<SocketAddr>,
    ) -> Self {
        // With metrics alone there is no span to export, and the field would only show in the log.
        if span.set_parent(propagation::parent_of(&head.headers)).is_ok() {
            span.record("otel.kind", "server");
        }
        let context = span.context();

        let template = routes.template(route);
        let method = standard_name(&route.method);
        let name = [method.or(Some("HTTP")), template.as_deref()].into_iter().flatten();
        context.span().update_name(name.collect::<Vec<_>>().join(" "));

        let rpc_service = KeyValue::new("rpc.service", service.to_owned());
        let method = method.unwrap_or("_OTHER");
        let transport = head.extensions.get().unwrap_or(&Transport::Tcp);
        let mut labels = vec![
            rpc_service.clone(),
            KeyValue::new("http.request.method", method),
            KeyValue::new("url.scheme", transport.scheme()),
        ];
        labels.extend(template.map(|template| KeyValue::new("http.route", template)));

        let server = context.span();
        if server.span_context().is_valid() {
            span.record("traceId", server.span_context().trace_id().to_string());
        }
        if server.is_recording() {
            server
                .set_attributes(labels.iter().cloned().chain(details(route, head, peer, redactor)));
            server.set_attribute(KeyValue::new("netscript.http.service", service.to_owned()));
            server.set_attribute(KeyValue::new("netscript.http.method", method));
        }
        let procedure = routes.procedure(route);
        labels.extend(
            procedure.map(|procedure| KeyValue::new(PROCEDURE, procedure.name().to_owned())),
        );
        let is_batch = matches!(route.target, Target::Batch(_));
        #[cfg(feature = "mcp")]
        let is_mcp = matches!(route.target, Target::Mcp);
        #[cfg(not(feature = "mcp"))]
        let is_mcp = false;
        Self { context, service: rpc_service, is_batch, is_mcp, labels, started: Instant::now() }
    }
}

/// Clients can make methods up, and each would be a new series.
fn standard_name(method: &Method) -> Option<&'static str> {
    let known = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE"];
    known.into_iter().find(|name| method == name)
}

fn details(
    route: &Route,
    head: &Parts,
    peer: Option<SocketAddr>,
    redactor: &Redactor,
) -> Vec<KeyValue> {
    let header = |name| head.headers.get(name)?.to_str().ok();
    let host = header(HOST).and_then(|host| host.parse::<Authority>().ok());
    let version = match head.version {
        Version::HTTP_10 => "1.0",
        Version::HTTP_2 => "2",
        Version::HTTP_3 => "3",
        _ => "1.1",
    };
    let agent = header(USER_AGENT).map(|agent| &agent[..agent.len().min(MAX_USER_AGENT)]);
    let texts = [
        ("url.path", Some(route.uri.path().to_owned())),
        ("url.query", route.uri.query().and_then(|query| redacted_query(query, redactor))),
        ("network.protocol.version", Some(version.to_owned())),
        ("server.address", host.as_ref().map(|host| host.host().to_owned())),
        ("client.address", peer.map(|peer| peer.ip().to_canonical().to_string())),
        ("user_agent.original", agent.map(str::to_owned)),
    ];
    let port = host.and_then(|host| host.port_u16());
    let port = port.map(|port| KeyValue::new("server.port", i64::from(port)));
    texts
        .into_iter()
        .filter_map(|(key, text)| Some(KeyValue::new(key, text?)))
        .chain(port)
        .collect()
}

fn redacted_query(query: &str, redactor: &Redactor) -> Option<String> {
    const ESCAPED: &AsciiSet = &COMPONENT.remove(b'[').remove(b']');
    let entries = redactor.query(query)?.into_iter().map(|(name, value)| {
        let value = utf8_percent_encode(value.as_str().unwrap_or_default(), ESCAPED);
        format!("{}={value}", utf8_percent_encode(&name, ESCAPED))
    });
    Some(entries.collect::<Vec<_>>().join("&"))
}
