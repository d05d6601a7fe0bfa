use std::any::TypeId;
use std::fmt::Display;
use std::time::Duration;

use http::{Method, StatusCode};

use super::{Access, RoutePath};
use crate::contract::CommandRefusal;
use crate::contract::SchemaSource;
use crate::{ConfigError, ErrorDeclaration};

/// Names that a JavaScript client's proxy keeps for itself.
const UNCALLABLE_NAMES: [&str; 4] = ["bind", "valueOf", "toString", "toJSON"];

/// What a contract says about one procedure.
#[derive(Clone, Debug)]
pub struct ProcedureInfo {
    pub(crate) name: String,
    pub(crate) service: Option<String>,
    pub(crate) method: Method,
    pub(crate) path: Option<String>,
    pub(crate) status: u16,
    pub(crate) detailed_input: bool,
    pub(crate) detailed_output: bool,
    pub(crate) operation_id: Option<String>,
    pub(crate) summary: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) tags: Vec<String>,
    pub(crate) deprecated: bool,
    pub(crate) idempotent: bool,
    pub(crate) key_optional: bool,
    pub(crate) key_field: Option<&'static str>,
    pub(crate) access: Option<Access>,
    pub(crate) is_tool: bool,
    pub(crate) tool_name: Option<String>,
    pub(crate) body_limit: Option<usize>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) input: Option<SchemaSource>,
    pub(crate) input_type: TypeId,
    pub(crate) output: OutputTypes,
    pub(crate) errors: Vec<ErrorDeclaration>,
}

/// The types in a procedure's output. Only the sealed part of `Output` can name this.
#[derive(Clone, Copy, Debug)]
#[allow(unreachable_pub)]
pub enum OutputTypes {
    Nothing,
    Value(SchemaSource),
    Events { event: SchemaSource, done: Option<SchemaSource> },
}

impl ProcedureInfo {
    /// A `POST` with no input, no output and nothing else declared.
    pub(crate) fn named(name: String) -> Self {
        Self {
            name,
            service: None,
            method: Method::POST,
            path: None,
            status: 200,
            detailed_input: false,
            detailed_output: false,
            operation_id: None,
            summary: None,
            description: None,
            tags: Vec::new(),
            deprecated: false,
            idempotent: false,
            key_optional: false,
            key_field: None,
            access: None,
            is_tool: false,
            tool_name: None,
            body_limit: None,
            timeout: None,
            input: None,
            input_type: TypeId::of::<()>(),
            output: OutputTypes::Nothing,
            errors: Vec::new(),
        }
    }

    /// The dotted path in the router, such as `v1.orders.get`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the service that serves it. A contract alone has none.
    pub fn service(&self) -> Option<&str> {
        self.service.as_deref()
    }

    /// Whether this is the procedure at a dotted `path`, or in the subtree there.
    pub fn is_under(&self, path: &str) -> bool {
        self.name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// The REST method. Only a `GET` procedure can be called with `GET` over RPC.
    pub const fn method(&self) -> &Method {
        &self.method
    }

    /// The REST path, if one is declared.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// Who may call, if that is declared.
    pub const fn access(&self) -> Option<&Access> {
        self.access.as_ref()
    }

    /// The OpenAPI tags.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// The body limit in bytes that replaces the service's, if any.
    pub const fn body_limit(&self) -> Option<usize> {
        self.body_limit
    }

    /// The timeout that replaces the service's, if any.
    pub const fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Whether a repeat under the same `Idempotency-Key` has no second effect.
    pub const fn is_idempotent(&self) -> bool {
        self.idempotent
    }

    /// Whether a call without an idempotency key is refused.
    pub const fn requires_key(&self) -> bool {
        self.idempotent && !self.key_optional
    }

    /// The field of the input that can carry the idempotency key, by its name on the wire.
    pub const fn key_field(&self) -> Option<&'static str> {
        self.key_field
    }

    /// What agents call it by, if it is a tool.
    pub fn tool_name(&self) -> Option<String> {
        let usual = || self.operation_id().replace('.', "_");
        self.is_tool.then(|| self.tool_name.clone().unwrap_or_else(usual))
    }

    /// Whether the output is an event stream.
    pub const fn is_stream(&self) -> bool {
        matches!(self.output, OutputTypes::Events { .. })
    }

    /// The steps from the root of the input to the [key's field](Self::key_field).
    pub(crate) fn key_path(&self) -> impl Iterator<Item = &'static str> {
        self.detailed_input.then_some("body").into_iter().chain(self.key_field)
    }

    pub(crate) fn operation_id(&self) -> &str {
        self.operation_id.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn success_status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or_default()
    }

    pub(crate) fn mistake(&self, problem: impl Display) -> ConfigError {
        ConfigError::new(format!("procedure `{}`: {problem}", self.name))
    }

    /// Checks everything that needs no schema, and gives the REST path.
    pub(crate) fn checked_route(&self) -> Result<RoutePath, ConfigError> {
        match self.problem() {
            Some(problem) => Err(self.mistake(problem)),
            None => RoutePath::of(self),
        }
    }

    fn problem(&self) -> Option<String> {
        use Method as M;
        let has_body = !matches!(self.output, OutputTypes::Nothing) && !self.detailed_output;
        let mut errors = self.errors.iter().enumerate();
        let repeated =
            errors.find(|(at, error)| self.errors[..*at].iter().any(|e| e.code == error.code));
        Some(if self.name.split('.').any(str::is_empty) {
            "a name in its path is empty".into()
        } else if let Some(name) = self.name.split('.').find(|name| UNCALLABLE_NAMES.contains(name))
        {
            format!("JavaScript clients cannot call anything named `{name}`")
        } else if ![M::GET, M::HEAD, M::POST, M::PUT, M::PATCH, M::DELETE].contains(&self.method) {
            format!("the method {} is not supported", self.method)
        } else if !(200..400).contains(&self.status) {
            "the success status must be from 200 to 399".into()
        } else if has_body && [204, 205, 304].contains(&self.status) {
            format!("a {} response has no body, so the output must be `()`", self.status)
        } else if self.detailed_output && !matches!(self.output, OutputTypes::Value(_)) {
            "a detailed output must be a struct of `status`, `headers` and `body`".into()
        } else if self.idempotent && [M::GET, M::HEAD].contains(&self.method) {
            format!("a {} must not change anything, so it cannot be `idempotent`", self.method)
        } else if self.idempotent && self.is_stream() {
            "a stream cannot be replayed, so it cannot be `idempotent`".into()
        } else if self.timeout == Some(Duration::ZERO) {
            "the timeout must be positive".into()
        } else if self.body_limit == Some(0) {
            "the body limit must be positive".into()
        } else if let Some(error) = self.errors.iter().find(|error| !error.has_error_status()) {
            format!("the status of the error {} must be from 400 to 599", error.code)
        } else {
            let code = repeated?.1.code;
            match self.idempotent && CommandRefusal::declarations().iter().any(|e| e.code == code) {
                true => format!("`idempotent` declares the error {code}: give yours another code"),
                false => format!("the error {code} is declared twice"),
            }
        })
    }
}
