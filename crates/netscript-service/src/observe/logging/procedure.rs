//! Log lines about calls. They get the request's id from its span.

use std::cell::LazyCell;
use std::time::Instant;

use serde_json::Value;
use tracing::{Level, Span};

use super::{is_debug, log_at, millis_since, redact};
use crate::support::unwind::describe;
use crate::{Error, ProcedureInfo, RpcOptions};

pub(crate) struct ProcedureLog {
    service: String,
    is_debug: bool,
    redact_fields: Vec<String>,
}

impl ProcedureLog {
    pub(crate) fn new(service: &str, options: &RpcOptions) -> Self {
        Self {
            service: service.to_owned(),
            is_debug: options.debug.unwrap_or_else(is_debug),
            redact_fields: options.redact_fields.clone(),
        }
    }

    pub(crate) fn started(
        &self,
        procedure: &ProcedureInfo,
        input: &LazyCell<Option<Value>, impl FnOnce() -> Option<Value>>,
    ) {
        if !self.is_debug || is_quiet(procedure) || !tracing::enabled!(Level::DEBUG) {
            return;
        }
        let mut input = Option::clone(input).unwrap_or_default();
        redact::input(&mut input, &self.redact_fields);
        let keys =
            input.as_object().into_iter().flat_map(|entries| entries.keys().take(20).cloned());
        tracing::debug!(
            procedure = procedure.name(),
            service = self.service,
            inputKeys = keys.collect::<serde_json::Value>().to_string(),
            input = input.to_string(),
            "RPC procedure started"
        );
    }

    pub(crate) fn completed(&self, procedure: &ProcedureInfo, started: Instant) {
        if self.is_debug && !is_quiet(procedure) {
            tracing::debug!(
                procedure = procedure.name(),
                service = self.service,
                duration = millis_since(started),
                "RPC procedure completed"
            );
        }
    }

    pub(crate) fn failed(&self, procedure: &ProcedureInfo, error: &Error, started: Instant) {
        // The client is told nothing of a hidden cause, so that is logged even for a probe.
        if is_quiet(procedure) && error.cause().is_none() {
            return;
        }
        let cause = error.cause().map(|cause| describe(cause));
        log_at!(
            if error.status().is_client_error() { Level::WARN } else { Level::ERROR },
            parent: &Span::current(),
            message = "RPC procedure failed",
            procedure = procedure.name(),
            service = self.service,
            code = error.code(),
            status = error.status().as_u16(),
            error = cause.as_deref().unwrap_or(error.message()),
            duration = millis_since(started),
        );
    }
}

fn is_quiet(procedure: &ProcedureInfo) -> bool {
    procedure.name().starts_with("v1.health.")
}
