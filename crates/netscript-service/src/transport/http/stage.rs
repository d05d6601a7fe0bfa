//! The built-in stages that run in call order.

use std::time::Instant;

use http::{HeaderValue, Method};

use super::cors::CorsPolicy;
use super::{Info, Service};
use crate::invoke::Call;
use crate::logging::LoggerOptions;
use crate::{HealthOptions, Response};

pub(crate) enum Stage {
    Cors(CorsPolicy),
    Log(LoggerOptions),
    /// So many of the address quotas were added before the next stage, and count ahead of it.
    Quotas(usize),
    Health(HealthOptions),
    Info(Info),
}

impl Stage {
    /// The response, if the request ends here.
    pub(super) async fn before(&self, service: &Service, call: &mut Call) -> Option<Response> {
        let (invoker, Call { head, route, .. }) = (&service.invoker, &*call);
        // The rarer futures are boxed, so that their size does not weigh on every other request.
        match self {
            Self::Cors(cors) => {
                (route.method == Method::OPTIONS).then(|| cors.preflight(&head.headers))
            }
            Self::Log(logger) => {
                call.log_start(logger);
                None
            }
            Self::Quotas(until) => {
                let refusal = Box::pin(invoker.count_early(call, *until)).await.err()?;
                Some(service.refuse(call, &refusal))
            }
            Self::Health(health)
                if route.is_get_or_head() && route.path().starts_with("/health") =>
            {
                Box::pin(health.answer(route.path(), invoker.lifecycle.is_leaving())).await
            }
            Self::Info(info) if route.is_get_or_head() && route.path() == "/" => {
                Some(info.respond(&service.name, &invoker.routes, service.base_path(head)))
            }
            Self::Health(_) | Self::Info(_) => None,
        }
    }

    /// Sees the response to a request that this stage let pass.
    pub(super) fn after(
        &self,
        call: &Call,
        started: Instant,
        origin: Option<&HeaderValue>,
        response: &mut Response,
    ) {
        match self {
            Self::Cors(cors) => cors.decorate(origin, response.headers_mut()),
            Self::Log(logger) => call.log_end(logger, started, response),
            Self::Quotas(_) | Self::Health(_) | Self::Info(_) => {}
        }
    }
}
