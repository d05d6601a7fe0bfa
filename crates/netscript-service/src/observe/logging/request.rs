//! The request-logging stage.

use std::sync::Arc;
use std::time::Instant;

use http::StatusCode;
use serde_json::Value;
use tracing::Level;

use super::redact::Redactor;
use super::{log_at, millis_since};
use crate::routing::Route;
use crate::routing::path::below;
use crate::{Principal, ProcedureInfo};

/// How the call of a request ended, if its path and status do not tell. It is in the response's extensions.
#[derive(Clone)]
pub(crate) struct Outcome {
    pub(crate) procedure: Arc<ProcedureInfo>,
    /// That of its error.
    pub(crate) code: Option<Box<str>>,
}

/// Which requests are logged, and at what level. Headers and bodies never are.
#[derive(Clone, Debug)]
#[must_use]
pub struct LoggerOptions {
    skip_paths: Vec<String>,
    request_level: Level,
    response_level: Level,
    error_level: Level,
    pub(crate) redactor: Redactor,
}

impl LoggerOptions {
    /// One info line for each request outside `/health`, or a warning from status 400.
    pub fn new() -> Self {
        Self {
            skip_paths: vec!["/health".into()],
            request_level: Level::DEBUG,
            response_level: Level::INFO,
            error_level: Level::WARN,
            redactor: Redactor::default(),
        }
    }

    /// Skips these paths and all under them, instead of `/health`.
    pub fn skip_paths(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { skip_paths: paths.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the level of `HTTP request started`, which is debug by default.
    pub fn request_level(self, request_level: Level) -> Self {
        Self { request_level, ..self }
    }

    /// Sets the level of `HTTP request completed` below status 400.
    pub fn response_level(self, response_level: Level) -> Self {
        Self { response_level, ..self }
    }

    /// Sets the level of `HTTP request completed` from status 400.
    pub fn error_level(self, error_level: Level) -> Self {
        Self { error_level, ..self }
    }

    // Both lines name the request themselves, so they need no span, which is cheaper too.

    pub(crate) fn started(&self, route: &Route, request_id: &str) {
        if self.request_level > tracing::level_filters::LevelFilter::current() || self.skips(route)
        {
            return;
        }
        log_at!(
            self.request_level,
            parent: None,
            message = "HTTP request started",
            requestId = request_id,
            method = route.method.as_str(),
            path = route.path(),
            query = self.query(route),
        );
    }

    pub(crate) fn completed(
        &self,
        route: &Route,
        request_id: &str,
        status: StatusCode,
        started: Instant,
        principal: Option<&Principal>,
        outcome: Option<&Outcome>,
    ) {
        if self.skips(route) {
            return;
        }
        log_at!(
            if status.as_u16() < 400 { self.response_level } else { self.error_level },
            parent: None,
            message = "HTTP request completed",
            requestId = request_id,
            method = route.method.as_str(),
            path = route.path(),
            query = self.query(route),
            status = status.as_u16(),
            procedure = outcome.map(|it| it.procedure.name()),
            code = outcome.and_then(|it| it.code.as_deref()),
            duration = millis_since(started),
            scheme = principal.map(|principal| principal.scheme().as_str()),
            subjectHash = principal.map(Principal::subject_hash),
        );
    }

    fn query(&self, route: &Route) -> Option<String> {
        serde_json::to_string(&Value::Object(self.redactor.query(route.uri.query()?)?)).ok()
    }

    pub(crate) fn skips(&self, route: &Route) -> bool {
        self.skip_paths.iter().any(|prefix| below(prefix, route.path()).is_some())
    }
}

impl Default for LoggerOptions {
    fn default() -> Self {
        Self::new()
    }
}
