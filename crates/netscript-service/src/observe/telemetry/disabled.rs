//! The hooks, for a build without OpenTelemetry.

use std::cell::LazyCell;
use std::net::SocketAddr;

use http::StatusCode;
use http::request::Parts;
use serde_json::Value;
use tracing::Span;
use tracing_subscriber::layer::Identity;

use crate::observe::logging::Redactor;
use crate::routing::{Route, Routes};
use crate::support::env;
use crate::{ConfigError, Error, ProcedureInfo};

#[derive(Clone, Default)]
pub(crate) struct RequestTrace {}

impl RequestTrace {
    pub(crate) fn start(
        _: &Span,
        _: (&str, &Redactor),
        _: &Routes,
        _: &Route,
        _: &Parts,
        _: Option<SocketAddr>,
    ) -> Self {
        Self {}
    }

    pub(crate) fn end(&self, _: StatusCode) {}

    pub(crate) fn call(
        &self,
        _: &ProcedureInfo,
        _: &LazyCell<Option<Value>, impl FnOnce() -> Option<Value>>,
    ) -> CallTrace {
        CallTrace
    }
}

pub(crate) struct CallTrace;

impl CallTrace {
    pub(crate) fn span(&self) -> Span {
        Span::none()
    }

    pub(crate) fn end(self, _: Option<&Error>) {}
}

pub(crate) fn layer(
    _service: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Option<Identity>, ConfigError> {
    let asks = |signal| env::var(&format!("OTEL_EXPORTER_OTLP_{signal}ENDPOINT")).is_some();
    if ["", "TRACES_", "METRICS_"].into_iter().any(asks) {
        warnings.push(
            "an OTLP endpoint is set, but this build lacks netscript-service's feature `otel`"
                .into(),
        );
    }
    Ok(None)
}

pub(crate) const fn record_saturation(_: &str) {}

pub(crate) fn watch_pool(_: &str, _: &str, _: std::sync::Weak<dyn super::Pool>) {}

#[cfg(feature = "commands")]
pub(crate) async fn watch_outbox<S>(_: &str, _: &S) {}

pub(crate) fn flush() {}

pub(crate) fn current_trace_headers() -> Option<(String, Option<String>)> {
    None
}
