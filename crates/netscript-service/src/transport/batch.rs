//! oRPC's batches: several calls in one request, and their replies in one response.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::header::SET_COOKIE;
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use netscript_core::client::IDEMPOTENCY_KEY;
use netscript_core::wire::rpc::batch::{self, Item};
use netscript_core::wire::{self, JSON, Payload, Protocol, StreamItem};

use super::claims::{IdentityHeaders, route_under};
use super::http::Service;
use super::sse;
use crate::invoke::{Admitted, Call, Exchange, Invoker};
use crate::routing::{Route, Target, path};
use crate::support::Budget;
use crate::support::refusal::Refusal;
use crate::{ProcedureInfo, Response};

const METHODS: [Method; 5] =
    [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// Keeps the refusal of a batch small, whatever its limit.
const MAX_REFUSALS: usize = 200;

/// Larger results are sent one by one, since joining them would hold them twice.
const JOINED_BYTES: usize = 1 << 20;

type Outcome = http::Response<Bytes>;

/// The calls that have taken the batch's own idempotency key.
#[derive(Default)]
struct Keyed<'a> {
    procedures: HashSet<&'a str>,
    inputs: HashSet<Bytes>,
}

impl<'a> Keyed<'a> {
    /// Whether this call could be taken for a replay of an earlier one. Two procedures can run one command.
    fn repeats(&mut self, procedure: &'a ProcedureInfo, input: &Bytes) -> bool {
        !self.procedures.insert(procedure.name())
            | (procedure.is_idempotent() && !self.inputs.insert(input.clone()))
    }
}

/// `mount` is the length of the prefix of the RPC mount that the batch is under.
pub(super) async fn serve(
    service: &Service,
    mount: usize,
    batch: &mut Call,
    body: Body,
) -> Response {
    let invoker = &service.invoker;
    let items = match read(invoker, batch, body).await {
        Ok(items) => items,
        Err(response) => return response,
    };
    let (credentials, mut keyed) = (Arc::new(batch.head.headers.clone()), Keyed::default());
    let calls = items.into_iter().map(|Item { method, uri, headers: claimed, body }| {
        let route = route_of(service, mount, batch, method, uri);
        let (mut head, ()) = http::Request::new(()).into_parts();
        (head.method, head.uri) = (route.method.clone(), route.uri.clone());
        (head.version, head.extensions) = (batch.head.version, batch.head.extensions.clone());
        head.headers = headers_of(&credentials, &claimed, &service.identity);
        if credentials.contains_key(IDEMPOTENCY_KEY)
            && !claimed.contains_key(IDEMPOTENCY_KEY)
            && invoker.routes.procedure(&route).is_some_and(|it| keyed.repeats(it, &body))
        {
            head.headers.insert(IDEMPOTENCY_KEY, HeaderValue::from_static(""));
        }
        admit(invoker, invoker.call_in(batch, &credentials, head, route), body)
    });
    let admitted = join_all(calls.collect::<Vec<_>>()).await;

    let outcomes = admitted.into_iter().enumerate().map(|(index, (mut exchange, admitted))| {
        batch.exchange.absorb(&mut exchange);
        run(admitted).map(move |mut outcome| {
            exchange.decorate(&mut outcome);
            (index, outcome)
        })
    });
    let (outcomes, budget) = (outcomes.collect::<Vec<_>>(), &invoker.body_limit.budget);
    match batch::is_buffered(&credentials) {
        true => buffered(join_all(outcomes).await, budget),
        false => streaming(outcomes.into_iter().collect(), budget),
    }
}

/// Refuses a batch that has not been read. oRPC's client can read only a list of results, whatever
/// the status, so this has one for each item that there could be.
pub(super) fn refuse(invoker: &Invoker, refusal: &Refusal) -> Response {
    let outcome = refusal.in_envelope();
    let results = (0..invoker.routes.max_batch.unwrap_or_default().min(MAX_REFUSALS))
        .map(|at| batch::result(at, &outcome));
    refusal.with_headers(wire::response(outcome.status(), JSON, list(results).into()))
}

async fn read(invoker: &Invoker, batch: &mut Call, body: Body) -> Result<Vec<Item>, Response> {
    let route = &batch.route;
    // Clients send a batch to the path of its first call, with one more segment.
    let mut uri = route.uri.clone();
    path::set_path(&mut uri, route.uri.path().trim_end_matches("/__batch__"));
    let mut named = Route::new(route.method.clone(), uri);
    named.target =
        invoker.routes.procedures.rpc(named.uri.path()).map_or(Target::Nothing, Target::Procedure);
    let body = invoker.read_bundle(batch, &mut named, body).await;
    let Call { head, route, .. } = &*batch;
    let problem = match body {
        Err(refusal) if refusal.is_of_the_caller() => return Err(refuse(invoker, &refusal)),
        Err(refusal) => refusal.response(),
        Ok(_) if !METHODS.contains(&route.method) => Refusal::wrong_method(&METHODS).rpc_response(),
        Ok(body) => {
            let body = (!route.has_input_in_url).then_some(&body);
            let max_items = invoker.routes.max_batch.unwrap_or_default();
            match batch::items(&head.uri, &head.headers, body, max_items) {
                Ok(items) => return Ok(items),
                Err(error) => Protocol::Rpc.failure(&error).map(Body::from),
            }
        }
    };
    let counted = invoker.count_unreadable(batch, &mut named).await;
    Err(counted.map_or_else(|refusal| refusal.response(), |()| problem))
}

fn route_of(
    service: &Service,
    mount: usize,
    batch: &Call,
    method: Option<Method>,
    mut uri: Uri,
) -> Route {
    // The URL is the client's, and so still has the prefix that a host has stripped.
    if let Some(rest) = path::below(service.base_path(&batch.head), uri.path()).map(str::to_owned) {
        path::set_path(&mut uri, &rest);
    }
    let claimed = method.unwrap_or(batch.route.method.clone());
    // An item's claim to be a `GET` must not get a write past a rule that goes by method.
    let method = if METHODS.contains(&claimed) { &batch.route.method } else { &claimed };
    let mount = batch.route.uri.path().get(..mount).unwrap_or_default();
    let mut route = route_under(&service.invoker.routes, mount, method.clone(), uri);
    route.has_input_in_url = [Method::GET, Method::HEAD].contains(&claimed);
    route
}

/// The real request's headers win, but an item's own idempotency key is its own.
fn headers_of(real: &HeaderMap, claimed: &HeaderMap, identity: &IdentityHeaders) -> HeaderMap {
    let mut headers = real.clone();
    headers.remove(batch::HEADER);
    if claimed.contains_key(IDEMPOTENCY_KEY) {
        headers.remove(IDEMPOTENCY_KEY);
    }
    for (name, value) in claimed {
        if name == IDEMPOTENCY_KEY
            || !(real.contains_key(name) || identity.is_for_the_request_alone(name))
        {
            // It fails only with tens of thousands of headers, which nothing reads.
            let _ = headers.try_append(name, value.clone());
        }
    }
    headers
}

async fn admit(
    invoker: &Arc<Invoker>,
    mut call: Call,
    body: Bytes,
) -> (Exchange, Result<Admitted, Outcome>) {
    let admitted = match call.route.target {
        Target::Procedure(found) => invoker.invoke(found, &mut call, body.into()).await.map(Some),
        _ => invoker.admit(&mut call).await.map(|()| None),
    };
    let admitted = admitted.map_err(|refusal| refusal.in_envelope());
    let unmatched = || text(StatusCode::NOT_FOUND, "No procedure matched");
    (call.exchange, admitted.and_then(|admitted| admitted.ok_or_else(unmatched)))
}

fn run(admitted: Result<Admitted, Outcome>) -> BoxFuture<'static, Outcome> {
    let reply = match admitted {
        Ok(admitted) => admitted.run(),
        Err(refusal) => return ready(refusal).boxed(),
    };
    Box::pin(reply.map(|reply| match reply.map(http::Response::into_parts) {
        Err(refusal) => refusal.in_envelope(),
        Ok((head, Payload::Value(json))) => Outcome::from_parts(head, json),
        _ => text(
            StatusCode::INTERNAL_SERVER_ERROR,
            "A batch cannot carry a file or an event stream",
        ),
    }))
}

fn text(status: StatusCode, message: &'static str) -> Outcome {
    wire::response(status, http::HeaderValue::from_static("text/plain"), message.into())
}

fn buffered(outcomes: Vec<(usize, Outcome)>, budget: &Arc<Budget>) -> Response {
    let mut response = wire::response(StatusCode::MULTI_STATUS, JSON, ());
    let size: usize = outcomes.iter().map(|(_, outcome)| outcome.body().len()).sum();
    let results = outcomes.into_iter().map(|(index, mut outcome)| {
        // In the JSON a cookie would not be set, and scripts could read it.
        for cookie in outcome.headers().get_all(SET_COOKIE) {
            response.headers_mut().append(SET_COOKIE, cookie.clone());
        }
        outcome.headers_mut().remove(SET_COOKIE);
        batch::result(index, &outcome)
    });
    let list = if size <= JOINED_BYTES {
        budget.hold_whole(list(results)).into()
    } else {
        let pieces = pieces(results).map(|piece| Ok::<_, Infallible>(budget.hold(piece, size)));
        Body::from_stream(futures_util::stream::iter(pieces.collect::<Vec<_>>()))
    };
    response.map(|()| list)
}

fn streaming<F>(outcomes: FuturesUnordered<F>, budget: &Arc<Budget>) -> Response
where
    F: Future<Output = (usize, Outcome)> + Send + 'static,
{
    let results = outcomes.map(|(index, mut outcome)| {
        if outcome.headers_mut().remove(SET_COOKIE).is_some() {
            tracing::warn!("A cookie was not set: a streaming batch has already sent its headers");
        }
        Ok(StreamItem::Event(batch::result(index, &outcome).into()))
    });
    let (mut head, ()) = http::Response::new(()).into_parts();
    head.status = StatusCode::MULTI_STATUS;
    sse::response(head, |error| Protocol::Rpc.failure(error).into_body(), results, budget)
}

fn list(results: impl Iterator<Item = Vec<u8>>) -> Bytes {
    pieces(results).collect::<Vec<_>>().concat().into()
}

fn pieces(results: impl Iterator<Item = Vec<u8>>) -> impl Iterator<Item = Bytes> {
    let separated = results.flat_map(|result| [Bytes::from(","), result.into()]).skip(1);
    [Bytes::from("[")].into_iter().chain(separated).chain([Bytes::from("]")])
}
