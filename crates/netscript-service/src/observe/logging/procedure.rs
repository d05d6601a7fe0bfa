//! Log lines about calls. They get the request's id from its span.

use std::cell::LazyCell;
use std::time::Instant;

use serde_json::Value;
use tracing::{Level, Span};

use super::redact::Redactor;
use super::{is_debug, log_at, millis_since};
use crate::support::unwind::describe;
use crate::{Error, ProcedureInfo, RpcOptions};

pub(crate) struct ProcedureLog {
    service: String,
    is_debug: bool,
    pub(crate) redactor: Redactor,
}

impl ProcedureLog {
    pub(crate) fn new(service: &str, options: &RpcOptions) -> Self {
        Self {
            service: service.to_owned(),
            is_debug: options.debug.unwrap_or_else(is_debug),
            redactor: Redactor(options.redact_fields.clone()),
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
        self.redactor.input(&mut input);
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

    /// A client's mistake is only a debug line if the request's own line tells of it.
    pub(crate) fn failed(
        &self,
        procedure: &ProcedureInfo,
        error: &Error,
        started: Instant,
        is_told: bool,
    ) {
        let level = match error.status().is_client_error() {
            true if is_told && error.cause().is_none() => Level::DEBUG,
            true => Level::WARN,
            false => Level::ERROR,
        };
        let cause = error.cause().map(|cause| describe(cause));
        log_at!(
            level,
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
