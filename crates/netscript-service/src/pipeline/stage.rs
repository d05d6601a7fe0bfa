//! The built-in stages that run in call order.

use std::time::Instant;

use axum::body::Body;
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use netscript_core::wire::{self, JSON};
use serde_json::json;

use super::{Exchange, RequestId, Service};
use crate::cors::CorsPolicy;
use crate::logging::LoggerOptions;
use crate::routing::Route;
use crate::{HealthOptions, Response};

pub(crate) enum Stage {
    Cors(CorsPolicy),
    Log(LoggerOptions),
    /// By its index among the service's limiters.
    RateLimit(usize),
    Health(HealthOptions),
    Info(Bytes),
}

impl Stage {
    pub(crate) fn info(name: &str, version: &str) -> Self {
        let info = json!({
            "service": name,
            "version": version,
            "message": "NetScript service is running. Open /api/docs for the oRPC playground.",
            "endpoints": {
                "rpc": "/api/rpc/*",
                "openapi": "/api/*",
                "spec": "/api/openapi.json",
                "docs": "/api/docs",
                "playground": "/api/docs",
                "health": "/health",
            },
        });
        Self::Info(info.to_string().into())
    }

    /// The response, if the request ends here.
    pub(super) async fn before(
        &self,
        service: &Service,
        head: &mut Parts,
        route: &Route,
        exchange: &mut Exchange,
    ) -> Option<Response> {
        match self {
            Self::Cors(cors) => {
                (route.method == Method::OPTIONS).then(|| cors.preflight(&head.headers))
            }
            Self::Log(logger) => {
                logger.started(route, &exchange.request_id);
                None
            }
            Self::RateLimit(index) => service
                .count(*index, head, route, exchange)
                .await
                .err()
                .map(|refusal| refusal.response()),
            Self::Health(health)
                if route.is_get_or_head() && route.path().starts_with("/health") =>
            {
                // Boxed, so that its size does not weigh on every other request.
                Box::pin(health.answer(route.path(), service.lifecycle.is_stopping())).await
            }
            Self::Info(info) if route.is_get_or_head() && route.path() == "/" => {
                Some(wire::response(StatusCode::OK, JSON, Body::from(info.clone())))
            }
            Self::Health(_) | Self::Info(_) => None,
        }
    }

    /// Sees the response to a request that this stage let pass.
    pub(super) fn after(
        &self,
        route: &Route,
        exchange: &Exchange,
        started: Instant,
        origin: Option<&HeaderValue>,
        response: &mut Response,
    ) {
        match self {
            Self::Cors(cors) => cors.decorate(origin, response.headers_mut()),
            Self::Log(logger) => {
                let Exchange { request_id, admission, .. } = exchange;
                logger.completed(
                    route,
                    request_id,
                    response.status(),
                    started,
                    admission.principal.as_ref(),
                );
                response.headers_mut().insert(RequestId::HEADER, request_id.0.clone());
            }
            Self::RateLimit(_) | Self::Health(_) | Self::Info(_) => {}
        }
    }
}
