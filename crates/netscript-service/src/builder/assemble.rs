//! Checks the options, and prepares all that requests will need.

use std::sync::Arc;

use super::{ServiceBuilder, Step};
use crate::auth::Guard;
use crate::cors::CorsPolicy;
use crate::docs::{Docs, Spec};
use crate::lifecycle::Lifecycle;
use crate::logging::ProcedureLog;
use crate::pipeline::{BoxLayer, InnerService, Segment, Service, Stage};
use crate::rate_limit::Limiter;
use crate::routing::{Procedures, Routes};
use crate::{ConfigError, OpenApiOptions, ServiceApp};

/// A request notes the limiters that have counted it in one word.
const MAX_LIMITERS: usize = u64::BITS as usize;

/// The stages up to a layer, and that layer.
type Stretch = (Vec<Stage>, BoxLayer);

impl ServiceBuilder {
    /// Builds the service without listening.
    pub fn build(mut self) -> Result<ServiceApp, ConfigError> {
        self.auth.check()?;
        self.mistake.take().map_or(Ok(()), Err)?;
        if self.config.name.trim().is_empty() {
            return Err(ConfigError::new("a service's name must not be blank"));
        }
        let procedures = self.rpc.as_ref().map(|rpc| Procedures::new(&self.router, rpc));
        let procedures = procedures.transpose()?.unwrap_or_default();
        let guard = Guard::new(self.auth.clone(), &procedures)?;
        let mut limiters = Vec::new();
        let (stretches, last_stages) = self.stages(&procedures, &mut limiters)?;
        let docs = self.documents(&procedures, guard.is_some(), !limiters.is_empty())?;
        let rpc = self.rpc.unwrap_or_default();
        if rpc.max_batch == Some(0) {
            return Err(ConfigError::new("a batch must be allowed at least one call"));
        }

        let name = self.config.name;
        let service = Arc::new(Service {
            base_path: self.base_path,
            routes: Routes { docs, procedures, max_batch: rpc.max_batch, raw: self.raw_routes },
            limiters,
            guard,
            body_limit: self.body_limit.checked()?,
            trace_context: rpc.trace_context,
            procedure_log: ProcedureLog::new(&name, &rpc),
            lifecycle: Arc::new(Lifecycle::new(&name, self.hooks, self.drain_timeout)),
            name,
        });
        let segment =
            |stages, next| Arc::new(Segment { service: Arc::clone(&service), stages, next });
        let wrap = |inner, (stages, layer): Stretch| {
            segment(stages, Some(layer.wrap(InnerService(inner))))
        };
        Ok(ServiceApp::new(stretches.into_iter().rev().fold(segment(last_stages, None), wrap)))
    }

    /// Gives the stretch before each layer, and the stages after the last.
    fn stages(
        &mut self,
        procedures: &Procedures,
        limiters: &mut Vec<Limiter>,
    ) -> Result<(Vec<Stretch>, Vec<Stage>), ConfigError> {
        let (mut stretches, mut stages) = (Vec::new(), Vec::new());
        for step in std::mem::take(&mut self.steps) {
            let stage = match step {
                Step::Layer(layer) => {
                    stretches.push((std::mem::take(&mut stages), layer));
                    continue;
                }
                Step::Cors(cors) => {
                    Stage::Cors(CorsPolicy::new(cors.serving(self.router.contract()))?)
                }
                Step::Log(options) => Stage::Log(options),
                Step::Info => Stage::info(&self.config.name, self.config.version_or_default()),
                Step::RateLimit(_) if limiters.len() == MAX_LIMITERS => {
                    return Err(ConfigError::new(format!(
                        "a service can have {MAX_LIMITERS} rate limits"
                    )));
                }
                Step::RateLimit(options) => {
                    limiters.push(Limiter::new(options, procedures)?);
                    Stage::RateLimit(limiters.len() - 1)
                }
                Step::Health(mut health) => {
                    health.checks.append(&mut self.health_checks);
                    health.readiness_checks.append(&mut self.readiness_checks);
                    health.version = health.version.or(self.config.version.clone());
                    Stage::Health(health)
                }
            };
            stages.push(stage);
        }
        Ok((stretches, stages))
    }

    fn documents(
        &mut self,
        procedures: &Procedures,
        is_guarded: bool,
        is_limited: bool,
    ) -> Result<Docs, ConfigError> {
        let title = format!("{} API", self.config.name);
        let statuses = [
            (true, &[400, 408, 413, 500, 503][..]),
            (is_guarded, &[401, 403]),
            (is_limited, &[429]),
        ];
        let statuses =
            statuses.iter().filter(|(can_occur, _)| *can_occur).flat_map(|(_, all)| *all);
        let defaults =
            OpenApiOptions::new().title(&title).version(self.config.version_or_default()).server(
                procedures
                    .rest_mount()
                    .map_or("/api", |mount| if mount.is_empty() { "/" } else { mount }),
            );
        let defaults =
            netscript_core::codegen::with_service_statuses(defaults, statuses.copied().collect());
        let spec = self
            .openapi
            .take()
            .map(|options| Spec::new(self.router.contract(), &options.or(defaults)));
        let mut page = self.docs.take();
        if let Some(page) = &mut page {
            page.title.get_or_insert(title);
        }
        Ok(Docs { spec: spec.transpose()?, page })
    }
}
