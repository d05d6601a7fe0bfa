//! What a request passes on its way to a route.

use std::mem::discriminant;
use std::sync::Arc;

use super::{ServiceBuilder, Step};
use crate::auth::{AuthPolicy, Authenticator, Authorizer};
use crate::observe::logging::LoggerOptions;
use crate::operations::database::Client;
use crate::rate_limit::RateLimit;
use crate::{Cors, Database, HealthCheck, HealthOptions, Middleware};

impl ServiceBuilder {
    fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// For a stage that a service has once: puts `step` in its place if it is there, or adds it.
    fn set(mut self, step: Step) -> Self {
        match self.steps.iter_mut().find(|known| discriminant(*known) == discriminant(&step)) {
            Some(known) => *known = step,
            None => self.steps.push(step),
        }
        self
    }

    /// Like [`set`](Self::set), for a stage with default options, which replace nothing.
    fn ensure(self, step: Step) -> Self {
        let is_there = self.steps.iter().any(|known| discriminant(known) == discriminant(&step));
        if is_there { self } else { self.step(step) }
    }

    /// Adds the CORS stage, which answers every `OPTIONS` request, or replaces its policy.
    pub fn with_cors(self, cors: Cors) -> Self {
        self.set(Step::Cors(cors))
    }

    /// Logs each request, and sends its id back in `X-Request-ID`.
    pub fn with_logger(self) -> Self {
        self.ensure(Step::Log(LoggerOptions::new()))
    }

    /// [`with_logger`](Self::with_logger), with options that replace any earlier ones.
    pub fn with_logger_options(self, options: LoggerOptions) -> Self {
        self.set(Step::Log(options))
    }

    /// Adds any tower layer. It runs before the guards, so it sees no principal and an unlimited
    /// body, and it sees a batch or a WebSocket as one request. It can read the
    /// [`MatchedProcedure`](crate::MatchedProcedure).
    pub fn layer(self, layer: impl Middleware) -> Self {
        self.step(Step::Layer(Box::new(layer)))
    }

    /// Adds a rate limit. One by address or by `key` counts here, before the guards, so refused
    /// requests spend quota too. One by principal or by input counts after them.
    pub fn with_rate_limit(self, limit: RateLimit) -> Self {
        self.step(Step::RateLimit(limit))
    }

    /// Answers `/health`, `/health/live` and `/health/ready` here, before any later stage.
    pub fn with_health(self) -> Self {
        self.ensure(Step::Health(HealthOptions::new()))
    }

    /// [`with_health`](Self::with_health), with options that replace any earlier ones. The checks
    /// of both count.
    pub fn with_health_options(mut self, mut options: HealthOptions) -> Self {
        for step in &mut self.steps {
            if let Step::Health(earlier) = step {
                options.checks.splice(..0, earlier.checks.drain(..));
                options.readiness_checks.splice(..0, earlier.readiness_checks.drain(..));
            }
        }
        self.set(Step::Health(options))
    }

    /// Adds a check to `/health`, whether that is added before or after.
    pub fn with_health_check(mut self, check: HealthCheck) -> Self {
        self.health_checks.push(check);
        self
    }

    /// Adds a check to `/health/ready`, whether that is added before or after.
    pub fn with_readiness_check(mut self, check: HealthCheck) -> Self {
        self.readiness_checks.push(check);
        self
    }

    /// Adds the check `database` to `/health` and `/health/ready`. Handlers keep their own clone of the client.
    pub fn with_database(self, database: impl Database) -> Self {
        let client = Client { key: None, database: Arc::new(database) };
        client.watch(&self.config.name);
        self.with_dependency(HealthCheck::database(client))
    }

    pub(super) fn with_dependency(self, check: HealthCheck) -> Self {
        self.with_health_check(check.clone()).with_readiness_check(check)
    }

    /// Answers `GET /` here with the service's name, version and endpoints.
    pub fn with_service_info(self) -> Self {
        self.ensure(Step::Info)
    }

    /// Sets the whole posture: the guards, or the reason why there are none.
    pub fn with_auth(self, auth: impl Into<AuthPolicy>) -> Self {
        Self { auth: auth.into(), ..self }
    }

    /// Sets the authenticator alone.
    pub fn with_authn(mut self, authenticator: impl Authenticator) -> Self {
        self.auth.set_authenticator(authenticator);
        self
    }

    /// Sets the authorizer alone.
    pub fn with_authz(mut self, authorizer: impl Authorizer) -> Self {
        self.auth.set_authorizer(authorizer);
        self
    }

    /// Replaces the limit of 16 MiB on request bodies.
    pub const fn with_body_limit(mut self, max_bytes: usize) -> Self {
        self.body_limit = max_bytes;
        self
    }

    /// Bounds the memory that bodies, inputs and unsent answers may take together. Past it, large
    /// calls get a 503. The default is 512 MiB, or four times the largest body limit, but at most
    /// half of a container's memory.
    pub const fn memory_budget(mut self, bytes: usize) -> Self {
        self.memory_budget = Some(bytes);
        self
    }

    /// Bounds the temporary files of all uploads together. Past it, large uploads get a 503. The
    /// default is 1 GiB, or four times the largest body limit of a procedure that takes files.
    pub const fn disk_budget(mut self, bytes: usize) -> Self {
        self.disk_budget = Some(bytes);
        self
    }
}
