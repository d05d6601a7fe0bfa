//! A batch, each of whose items is counted, judged and run as a request of its own.

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::header::SET_COOKIE;
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use netscript_core::wire::rpc::batch::{self, Item};
use netscript_core::wire::{self, JSON, Payload, Protocol, RawInput};
use tracing::Instrument;

use super::{Exchange, Service, sse};
use crate::auth::Admission;
use crate::responses::Refusal;
use crate::routing::{Found, Route, Target, path};
use crate::{Error, Response};

type Outcome = http::Response<Bytes>;

/// An item on its way through the limits and the guards.
struct Entry {
    route: Route,
    headers: HeaderMap,
    /// `None` if the input is in the URL.
    body: Option<Bytes>,
    admission: Admission,
    refusal: Option<Box<Refusal>>,
}

impl Service {
    pub(super) async fn serve_batch(
        self: &Arc<Self>,
        mount: usize,
        mut head: Parts,
        body: Body,
        exchange: &mut Exchange,
    ) -> Response {
        let body = match head.method {
            Method::GET => None,
            Method::POST | Method::PUT | Method::PATCH | Method::DELETE => {
                match self.body_limit.read(body).await {
                    Ok(bytes) => Some(bytes),
                    Err(cut) => return cut.response(),
                }
            }
            _ => return Protocol::Rpc.failure(&Error::new("METHOD_NOT_SUPPORTED")).map(Body::from),
        };
        let max_items = self.routes.max_batch.unwrap_or_default();
        let mut entries: Vec<_> =
            match batch::items(&head.uri, &head.headers, body.as_ref(), max_items) {
                Ok(items) => items.into_iter().map(|item| self.entry(item, mount, &head)).collect(),
                Err(error) => return Protocol::Rpc.failure(&error).map(Body::from),
            };

        for entry in &mut entries {
            for index in 0..self.limiters.len() {
                entry.refusal = self.count(index, &mut head, &entry.route, exchange).await.err();
                if entry.refusal.is_some() {
                    break;
                }
            }
        }
        join_all(entries.iter_mut().map(|entry| self.judge(entry, &head.headers))).await;

        let mut admitted_headers = HeaderMap::new();
        let mut outcomes = Vec::new();
        for (index, mut entry) in entries.into_iter().enumerate() {
            entry.admission.decorate(&mut admitted_headers);
            let own =
                Exchange { admission: entry.admission.clone(), write: None, ..exchange.clone() };
            exchange.admission.principal =
                exchange.admission.principal.take().or(own.admission.principal.clone());
            outcomes.push(self.run(entry, &head, own).map(move |outcome| (index, outcome)));
        }
        let mut response = match batch::is_buffered(&head.headers) {
            true => buffered(join_all(outcomes).await),
            false => {
                let blocks = FuturesUnordered::from_iter(outcomes).map(|(index, mut outcome)| {
                    if outcome.headers_mut().remove(SET_COOKIE).is_some() {
                        tracing::warn!(
                            "A cookie was not set: a streaming batch has already sent its headers"
                        );
                    }
                    Ok(wire::StreamItem::Event(batch::result(index, &outcome).into()))
                });
                let (mut head, ()) = http::Response::new(()).into_parts();
                head.status = StatusCode::MULTI_STATUS;
                sse::response(head, Protocol::Rpc, blocks)
            }
        };
        for (name, value) in &admitted_headers {
            response.headers_mut().append(name, value.clone());
        }
        response
    }

    fn entry(&self, item: Item, mount: usize, batch: &Parts) -> Entry {
        let Item { method, mut uri, headers: claimed, body } = item;
        // The URL is the client's, and so still has the prefix that a host has stripped.
        if let Some(rest) = path::below(self.base_path(batch), uri.path()).map(str::to_owned) {
            path::set_path(&mut uri, &rest);
        }
        let body = (method.as_ref().unwrap_or(&batch.method) != Method::GET).then_some(body);
        // An item's claim to be a `GET` must not get a write past a rule that goes by method.
        let unsupported = method.filter(|method| {
            ![Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE]
                .contains(method)
        });
        let mut route = Route::new(unsupported.unwrap_or(batch.method.clone()), uri);
        let found = self.routes.procedures.rpc(route.uri.path());
        let is_in_mount = |found: &Found| {
            route.uri.path().get(..found.route_start) == batch.uri.path().get(..mount)
        };
        route.target = found.filter(is_in_mount).map_or(Target::Nothing, Target::Procedure);

        let mut headers = batch.headers.clone();
        headers.remove(batch::HEADER);
        for (name, value) in &claimed {
            if !batch.headers.contains_key(name) && !is_for_the_request_alone(name) {
                // It fails only with tens of thousands of headers, which nothing reads.
                let _ = headers.try_append(name, value.clone());
            }
        }
        Entry { route, headers, body, admission: Admission::default(), refusal: None }
    }

    /// Authenticators see only the real request's headers, so an item cannot bring a credential.
    async fn judge(&self, entry: &mut Entry, headers: &HeaderMap) {
        if let (Some(guard), None) = (&self.guard, &entry.refusal) {
            entry.refusal =
                guard.admit(&self.routes, &entry.route, headers, &mut entry.admission).await.err();
        }
        let max_bytes = self.body_limit_of(&entry.route).max_bytes;
        if entry.refusal.is_none() && entry.body.as_ref().is_some_and(|body| body.len() > max_bytes)
        {
            entry.refusal = Some(Refusal::too_large(max_bytes));
        }
    }

    fn run(
        self: &Arc<Self>,
        entry: Entry,
        batch: &Parts,
        exchange: Exchange,
    ) -> BoxFuture<'static, Outcome> {
        let answer = |outcome| std::future::ready(outcome).boxed();
        let Entry { route, headers, body, refusal, .. } = entry;
        let found = match (refusal, route.target) {
            (Some(refusal), _) => return answer(refusal.in_envelope()),
            (None, Target::Procedure(found)) => found,
            _ => return answer(text(StatusCode::NOT_FOUND, "No procedure matched")),
        };
        if let Some(refusal) = self.refuse_method(found, &route.method) {
            return answer(refusal);
        }
        let is_write = self.routes.procedures[found].endpoint.procedure().method() != Method::GET;
        if let Some(refusal) = is_write.then(|| self.start_write(&exchange).err()).flatten() {
            return answer(refusal.in_envelope());
        }

        let (service, extensions) = (Arc::clone(self), batch.extensions.clone());
        self.routes.procedures.note_rpc_call(route.uri.path());
        let input = RawInput::new(Protocol::Rpc, route.uri, found.route_start, body);
        let call = async move {
            let (head, payload) =
                service.call(found, input, headers, extensions, &exchange).await.into_parts();
            match payload {
                Payload::Value(json) => Outcome::from_parts(head, json),
                _ => text(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "A batch cannot carry a file or an event stream",
                ),
            }
        };
        if !is_write {
            return call.boxed();
        }
        // On a task of its own, a write neither stalls nor stops when the client does.
        let task = self.lifecycle.spawn_write(call.in_current_span());
        let cut_off = || Refusal::unavailable("The service is shutting down").in_envelope();
        task.map(move |outcome| outcome.ok().flatten().unwrap_or_else(cut_off)).boxed()
    }
}

/// Credentials, what proxies vouch for, and what describes the real request's body.
fn is_for_the_request_alone(name: &HeaderName) -> bool {
    let names = [
        "authorization",
        "proxy-authorization",
        "cookie",
        "x-api-key",
        "host",
        "origin",
        "forwarded",
        "via",
        "x-real-ip",
        "x-client-ip",
        "true-client-ip",
        "cf-connecting-ip",
    ];

    names.contains(&name.as_str())
        || ["x-forwarded-", "content-"].iter().any(|prefix| name.as_str().starts_with(prefix))
}

fn text(status: StatusCode, message: &'static str) -> Outcome {
    wire::response(status, http::HeaderValue::from_static("text/plain"), message.into())
}

fn buffered(outcomes: Vec<(usize, Outcome)>) -> Response {
    let mut response = wire::response(StatusCode::MULTI_STATUS, JSON, Body::empty());
    let results = outcomes.into_iter().map(|(index, mut outcome)| {
        // In the JSON a cookie would not be set, and scripts could read it.
        for cookie in outcome.headers().get_all(SET_COOKIE) {
            response.headers_mut().append(SET_COOKIE, cookie.clone());
        }
        outcome.headers_mut().remove(SET_COOKIE);
        batch::result(index, &outcome)
    });
    let list = results.collect::<Vec<_>>().join(&b',');
    response.map(|_| [b"[", &list[..], b"]"].concat().into())
}
