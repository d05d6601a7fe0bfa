//! What an API offers, with no implementation.

mod access;
mod context;
mod cookie;
mod credential;
mod error;
mod events;
mod idempotency;
mod info;
mod principal;
mod route;
mod source;
mod topic;

use std::collections::HashMap;

use indexmap::IndexMap;

pub use access::{Access, Authentication};
pub use context::{Call, Context, FromCall};
pub use cookie::{Cookie, SameSite, find_cookie};
pub use credential::CredentialSource;
pub use error::{
    AnyErrorMapper, BoxError, CommandRefusal, ConfigError, Error, ErrorDeclaration, ErrorMapper,
    ErrorSet, Issue, Problem, ProblemDetails, ProcedureError, ProcedureResult, Reportable,
    RestFailure, Undeclared, panic_cause,
};
pub(crate) use error::{INVALID_INPUT, PROTOCOL_UNSUPPORTED};
pub(crate) use events::Step;
pub use events::{Event, EventSender, Events};
pub use idempotency::{IDEMPOTENCY_KEY, IDEMPOTENT_REPLAYED};
pub(crate) use info::OutputTypes;
pub use info::ProcedureInfo;
pub use principal::{Principal, Scheme};
pub use route::{COMPONENT, PATH, RoutePath, Segment};
pub(crate) use source::{SchemaSource, is_unit, optional_schema_source, schema_source};
pub(crate) use topic::TopicInfo;
pub use topic::{Topic, topic_name};

/// A tree of procedures. It is enough for OpenAPI and access rules; a
/// [`Router`](crate::Router) adds the handlers.
///
/// ```
/// # use netscript_contract::prelude::*;
/// let ping = Procedure::<(), String>::new("ping").get("/ping");
/// let contract = Contract::new().nest("v1.system", Contract::new().procedure(ping));
/// assert_eq!(contract.procedures()[0].name(), "v1.system.ping");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Contract {
    pub(crate) procedures: Vec<ProcedureInfo>,
    topics: Vec<TopicInfo>,
}

impl Contract {
    /// A contract with no procedures.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the procedures of `other` under their own names.
    pub fn merge(mut self, other: Self) -> Self {
        self.procedures.extend(other.procedures);
        self.topics.extend(other.topics);
        self
    }

    /// Publishes an event that the service emits, in OpenAPI's `webhooks` and in TypeScript.
    pub fn event<T: Topic>(mut self) -> Self {
        self.topics.push(TopicInfo::of::<T>());
        self
    }

    /// Adds the procedures of `other` under `path`, such as `v1` or `v1.orders`. Declared REST
    /// paths stay as they are: see [`prefix`](Self::prefix).
    pub fn nest(self, path: &str, mut other: Self) -> Self {
        for procedure in &mut other.procedures {
            procedure.name = format!("{path}.{}", procedure.name);
        }
        self.merge(other)
    }

    /// Puts `prefix`, such as `/v1`, before every REST path declared so far.
    pub fn prefix(mut self, prefix: &str) -> Self {
        for path in self.procedures.iter_mut().filter_map(|procedure| procedure.path.as_mut()) {
            path.insert_str(0, prefix.trim_end_matches('/'));
        }
        self
    }

    /// The procedures, in the order in which they were added.
    pub fn procedures(&self) -> &[ProcedureInfo] {
        &self.procedures
    }

    /// Each topic once, since several parts of a contract may name it.
    pub(crate) fn topics(&self) -> Result<Vec<TopicInfo>, ConfigError> {
        let mut topics = IndexMap::new();
        for &topic in &self.topics {
            if topics.entry(topic.name).or_insert(topic).payload_type != topic.payload_type {
                return Err(topic.mistake("two types have this name"));
            }
        }
        Ok(topics.into_values().collect())
    }

    /// Checks each procedure and that none hides another, and gives their REST paths.
    pub(crate) fn routes(&self) -> Result<Vec<RoutePath>, ConfigError> {
        let routes = self.procedures.iter().map(ProcedureInfo::checked_route);
        let routes = routes.collect::<Result<Vec<_>, _>>()?;
        let (mut names, mut patterns, mut ids) = (HashMap::new(), HashMap::new(), HashMap::new());
        for (procedure, route) in self.procedures.iter().zip(&routes) {
            if names.insert(procedure.name(), procedure).is_some() {
                return Err(procedure.mistake("it is declared twice"));
            }
            if let Some(first) = patterns.insert((&procedure.method, route.pattern()), procedure) {
                let problem = format!("{} {route} is the route of `{}`", first.method, first.name);
                return Err(procedure.mistake(problem));
            }
            if let Some(first) = ids.insert(procedure.operation_id(), procedure) {
                return Err(
                    procedure.mistake(format!("`{}` has the same operation id", first.name))
                );
            }
        }
        for procedure in &self.procedures {
            let name = procedure.name();
            let mut parents = name.match_indices('.').map(|(dot, _)| &name[..dot]);
            if let Some(parent) = parents.find(|parent| names.contains_key(parent)) {
                return Err(procedure.mistake(format!("`{parent}` is a procedure, not a router")));
            }
        }
        Ok(routes)
    }
}
