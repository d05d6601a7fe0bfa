//! The end of the pipeline: guards, the body limit, and the matched route.

use std::sync::Arc;

use axum::body::Body;
use http::request::Parts;
use http_body::Body as _;

use super::{Exchange, Service, take};
use crate::body_limit::BodyLimit;
use crate::docs::nested_prefix;
use crate::responses::Refusal;
use crate::routing::{Route, Target};
use crate::{Request, Response};

impl Service {
    pub(super) async fn dispatch(
        self: &Arc<Self>,
        head: &mut Parts,
        body: Body,
        route: &Route,
        exchange: &mut Exchange,
    ) -> Response {
        if let Err(refusal) = self.admit(head, route, exchange).await {
            return refusal.response();
        }
        let limit = self.body_limit_of(route);
        if let Err(cut) = limit.check_length(&head.headers, &body) {
            return cut.response();
        }
        // A body of unknown length is counted first, since a handler may never read it.
        let body = match body.size_hint().exact() {
            Some(_) => body,
            None => match Box::pin(limit.read(body)).await {
                Ok(bytes) => bytes.into(),
                Err(cut) => return cut.response(),
            },
        };
        // The rarer futures are boxed, so that their size does not weigh on a plain call.
        match route.target {
            Target::Procedure(found) => self.serve_call(found, head, body, limit, exchange).await,
            Target::Batch(mount) => {
                Box::pin(self.serve_batch(mount, take(head), body, exchange)).await
            }
            Target::Raw(index) => {
                Box::pin(self.serve_raw(index, take(head), body, route, exchange)).await
            }
            Target::Document(document) => self.routes.docs.respond(document, self.base_path(head)),
            Target::Nothing => Refusal::not_found(&self.name, route.path()).response(),
        }
    }

    async fn admit(
        &self,
        head: &mut Parts,
        route: &Route,
        exchange: &mut Exchange,
    ) -> Result<(), Box<Refusal>> {
        // A layer after a limiter may have turned the request into one that the limiter selects.
        for index in 0..self.limiters.len() {
            if exchange.counted & 1 << index == 0 {
                self.count(index, head, route, exchange).await?;
            }
        }
        match &self.guard {
            // The items of a batch are judged, and the batch is not.
            Some(guard) if !matches!(route.target, Target::Batch(_)) => {
                guard.admit(&self.routes, route, &head.headers, &mut exchange.admission).await
            }
            _ => Ok(()),
        }
    }

    /// Lets one limiter count a request, if it selects it.
    pub(super) async fn count(
        &self,
        index: usize,
        head: &mut Parts,
        route: &Route,
        exchange: &mut Exchange,
    ) -> Result<(), Box<Refusal>> {
        let limiter = &self.limiters[index];
        let procedure = self.routes.procedure(route).map(|served| &**served.endpoint.procedure());
        if matches!(route.target, Target::Batch(_))
            || !limiter.selects(route, procedure, !matches!(route.target, Target::Nothing))
        {
            return Ok(());
        }
        exchange.counted |= 1 << index;
        if limiter.has_custom_key() {
            exchange.expose(&mut head.extensions);
        }
        limiter.admit(head, exchange.peer).await
    }

    async fn serve_raw(
        &self,
        index: usize,
        mut head: Parts,
        body: Body,
        route: &Route,
        exchange: &Exchange,
    ) -> Response {
        if !route.is_get_or_head()
            && let Err(refusal) = self.start_write(exchange)
        {
            return refusal.response();
        }
        exchange.expose(&mut head.extensions);
        let handle = |request| self.routes.raw[index].call(request);
        self.body_limit.around(Request::from_parts(head, body), handle).await
    }

    /// From here on, the request outlives its client.
    pub(super) fn start_write(&self, exchange: &Exchange) -> Result<(), Box<Refusal>> {
        if self.lifecycle.is_full() {
            return Err(Refusal::unavailable("Too many unfinished requests"));
        }
        exchange.write.iter().for_each(|write| write.start());
        Ok(())
    }

    pub(super) fn body_limit_of(&self, route: &Route) -> BodyLimit {
        let own = self
            .routes
            .procedure(route)
            .and_then(|served| served.endpoint.procedure().body_limit());
        BodyLimit { max_bytes: own.unwrap_or(self.body_limit.max_bytes), ..self.body_limit }
    }

    /// The prefix under which clients reach this service.
    pub(super) fn base_path<'a>(&'a self, head: &'a Parts) -> &'a str {
        self.base_path.as_deref().or_else(|| nested_prefix(head)).unwrap_or_default()
    }
}
