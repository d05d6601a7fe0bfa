//! Checks the options, and prepares all that requests will need.

use std::mem::take;
use std::sync::Arc;

use netscript_core::contract::IDEMPOTENT_REPLAYED;

use super::{ServiceBuilder, Step};
use crate::auth::Guard;
use crate::invoke::{BodyLimit, Invoker, Uploads};
use crate::observe::logging::{ProcedureLog, Redactor};
use crate::operations::health;
use crate::operations::lifecycle::Lifecycle;
use crate::rate_limit::Quotas;
use crate::routing::{Procedures, Routes};
use crate::support::Budget;
use crate::transport::http::cors::CorsPolicy;
use crate::transport::http::docs::{Docs, Spec};
use crate::transport::http::{BoxLayer, Info, InnerService, Segment, Service, Stage};
use crate::transport::socket::Sockets;
use crate::{ConfigError, OpenApiOptions, ProcedureInfo, ServiceApp};

/// The stages up to a layer, and that layer.
type Stretch = (Vec<Stage>, BoxLayer);

impl ServiceBuilder {
    /// Builds the service without listening. Fails if the contract or an option has a mistake, or
    /// if declared access would not be enforced.
    pub fn build(mut self) -> Result<ServiceApp, ConfigError> {
        self.auth.check()?;
        self.mistake.take().map_or(Ok(()), Err)?;
        #[cfg(feature = "mcp")]
        self.prepare_procedures_for_mcp();
        let procedures =
            self.rpc.as_ref().map(|rpc| Procedures::new(&self.config.name, &self.router, rpc));
        let rpc = self.rpc.take().unwrap_or_default();
        let mut routes = Routes {
            procedures: procedures.transpose()?.unwrap_or_default(),
            max_batch: rpc.max_batch,
            has_sockets: rpc.websocket.is_some(),
            raw: take(&mut self.raw_routes),
            ..Routes::default()
        };
        let mut guard = self.auth.guard(&routes.procedures)?;
        let procedure_log = ProcedureLog::new(&self.config.name, &rpc);
        let mut quotas = Quotas::default();
        let (stretches, last_stages) =
            self.stages(&mut routes, &mut quotas, &procedure_log.redactor)?;
        let cors = stretches.iter().flat_map(|(stages, _)| stages).chain(&last_stages);
        let mut cors = cors.filter_map(|it| if let Stage::Cors(it) = it { Some(it) } else { None });
        if let Some(guard) = &mut guard {
            guard.sources.trusts = cors.next().and_then(CorsPolicy::trust);
        }
        self.error_mapper.iter().try_for_each(|mapper| mapper.content_type().map(drop))?;
        let docs = self.documents(&routes.procedures, guard.as_ref())?;
        routes.documents = docs.paths();
        #[cfg(feature = "mcp")]
        let mcp =
            self.mcp(&mut routes, stretches.iter().flat_map(|it| &it.0).chain(&last_stages))?;
        self.check(&routes, &quotas)?;
        self.announce_posture(
            &routes,
            docs.page.is_some() && guard.as_ref().is_some_and(Guard::hides_docs),
        );

        let (body_limit, uploads, largest_message) = self.body_limits(&routes.procedures)?;
        let sockets = rpc.websocket.map(|options| {
            let stages = stretches.iter().flat_map(|(stages, _)| stages).chain(&last_stages);
            Sockets::new(options, largest_message, &self.auth, stages, !stretches.is_empty())
        });
        let sockets = sockets.transpose()?.map(Arc::new);
        let name = self.config.name;
        let invoker = Arc::new(Invoker {
            routes,
            quotas,
            guard,
            body_limit,
            uploads,
            timeout: self.timeout,
            trace_context: rpc.trace_context,
            procedure_log,
            error_mapper: self.error_mapper,
            lifecycle: Arc::new(Lifecycle::new(&name, self.hooks, self.drain_timeout)),
        });
        let service = Arc::new(Service {
            name,
            base_path: self.base_path,
            docs,
            has_etags: self.has_etags,
            compress: self.compress,
            #[cfg(feature = "mcp")]
            mcp,
            sockets,
            invoker,
        });
        let segment =
            |stages, next| Arc::new(Segment { service: Arc::clone(&service), stages, next });
        let wrap = |inner, (stages, layer): Stretch| {
            segment(stages, Some(layer.wrap(InnerService(inner))))
        };
        Ok(ServiceApp::new(stretches.into_iter().rev().fold(segment(last_stages, None), wrap)))
    }

    /// The bounds on bodies in memory and on disk, which by default follow the largest of each,
    /// and the largest body that may come as one message.
    fn body_limits(
        &self,
        procedures: &Procedures,
    ) -> Result<(BodyLimit, Uploads, usize), ConfigError> {
        let (mut in_memory, mut on_disk) = (self.body_limit, None);
        for served in procedures.iter() {
            let max_bytes = served.procedure().body_limit().unwrap_or(self.body_limit);
            match Uploads::are_for(&served.endpoint, max_bytes) {
                true => on_disk = on_disk.max(Some(max_bytes)),
                false => in_memory = in_memory.max(max_bytes),
            }
        }
        let budget = self.memory_budget.unwrap_or_else(|| Budget::default_limit(in_memory));
        let body_limit = BodyLimit::new(self.body_limit, self.body_idle_timeout, budget)?;
        let largest_message = in_memory.max(on_disk.unwrap_or(0).min(budget / 4));
        Ok((body_limit, Uploads::new(self.disk_budget, on_disk)?, largest_message))
    }

    /// Refuses the settings that could have no effect.
    fn check(&self, routes: &Routes, quotas: &Quotas) -> Result<(), ConfigError> {
        Err(ConfigError::new(if self.config.name.trim().is_empty() {
            "a service's name must not be blank"
        } else if self.memory_budget.is_some_and(|bytes| bytes < 1 << 20) {
            "the memory budget is in bytes, and must be at least 1 MiB"
        } else if self.disk_budget.is_some_and(|bytes| bytes < 1 << 20) {
            "the disk budget is in bytes, and must be at least 1 MiB"
        } else if routes.max_batch == Some(0) {
            "a batch must be allowed at least one call"
        } else if quotas.needs_principal() && !self.auth.has_authenticator() {
            "a rate limit by principal or tenant needs an authenticator: use `AuthPolicy::guarded`"
        } else if !self.health_checks.is_empty() || !self.readiness_checks.is_empty() {
            "nothing would run the health checks: add `with_health()`"
        } else {
            return Ok(());
        }))
    }

    /// Has the start-up log say what the posture leaves open or closed, against expectation.
    fn announce_posture(&mut self, routes: &Routes, are_docs_hidden: bool) {
        let procedures = self.auth.skipped(&routes.procedures).join(", ");
        let announce = async move {
            if !procedures.is_empty() {
                tracing::warn!(
                    procedures,
                    "The service is public, so `auth = required` is not enforced"
                );
            }
            if are_docs_hidden {
                tracing::info!(
                    "The docs need a credential; `public_docs()` on the auth policy opens them"
                );
            }
            Ok(())
        };
        self.hooks.startup.insert(0, Box::new(|| Box::pin(announce)));
    }

    /// Gives the stretch before each layer, and the stages after the last.
    fn stages(
        &mut self,
        routes: &mut Routes,
        quotas: &mut Quotas,
        redactor: &Redactor,
    ) -> Result<(Vec<Stretch>, Vec<Stage>), ConfigError> {
        let mut exposed = vec!["Retry-After", "X-Request-ID"];
        if self.router.contract().procedures().iter().any(ProcedureInfo::is_idempotent) {
            exposed.push(IDEMPOTENT_REPLAYED);
        }
        exposed.extend(self.has_etags.then_some("ETag"));
        if self.steps.iter().any(|step| matches!(step, Step::RateLimit(_))) {
            exposed.extend(["RateLimit", "RateLimit-Policy"]);
        }
        #[cfg(feature = "mcp")]
        exposed.extend(self.mcp.as_ref().map(|_| "WWW-Authenticate"));
        let (mut stretches, mut stages) = (Vec::new(), Vec::new());
        for step in take(&mut self.steps) {
            let stage = match step {
                Step::Layer(layer) => {
                    stretches.push((take(&mut stages), layer));
                    continue;
                }
                Step::Cors(cors) => Stage::Cors(CorsPolicy::new(cors.exposing(exposed.clone()))?),
                Step::Log(mut options) => {
                    options.redactor = redactor.clone();
                    Stage::Log(options)
                }
                Step::Info => {
                    routes.immediate.push("/");
                    Stage::Info(Info { version: self.config.version_or_default().into() })
                }
                Step::RateLimit(limit) => {
                    quotas.add(limit, &routes.procedures)?;
                    Stage::Quotas(quotas.early_len())
                }
                Step::Health(mut health) => {
                    routes.immediate.extend(health::PATHS);
                    health.checks.append(&mut self.health_checks);
                    health.readiness_checks.append(&mut self.readiness_checks);
                    health.version = health.version.or(self.config.version.clone());
                    Stage::Health(health)
                }
            };
            stages.push(stage);
        }
        // With no stage after them to shield, quotas are left to the invoker.
        while stages.pop_if(|stage| matches!(stage, Stage::Quotas(_))).is_some() {}
        Ok((stretches, stages))
    }

    fn documents(
        &mut self,
        procedures: &Procedures,
        guard: Option<&Guard>,
    ) -> Result<Docs, ConfigError> {
        let title = format!("{} API", self.config.name);
        let defaults =
            OpenApiOptions::new().title(&title).version(self.config.version_or_default()).server(
                procedures
                    .rest_mount()
                    .map_or("/api", |mount| if mount.is_empty() { "/" } else { mount }),
            );
        let is_guarded = guard.is_some_and(|guard| guard.guards_undeclared(procedures));
        let defaults = if is_guarded { defaults.guarded() } else { defaults };
        let defaults =
            defaults.credential_sources(guard.iter().flat_map(|it| it.sources.all.clone()));
        let defaults = if self.has_etags { defaults.etags() } else { defaults };
        let defaults = self.error_mapper.iter().fold(defaults, |all, it| it.documented_in(all));
        let spec = self
            .openapi
            .take()
            .map(|options| Spec::new(self.router.contract(), &options.or(defaults)));
        let (spec, mut page) = (spec.transpose()?, self.docs.take());
        if let Some(page) = &mut page {
            page.title.get_or_insert(title);
            page.scheme = spec.as_ref().and_then(|spec| spec.first_scheme.clone());
        }
        Ok(Docs { spec, page })
    }
}
