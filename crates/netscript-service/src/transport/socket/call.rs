//! One call, from its request to its answer.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::header::SET_COOKIE;
use http::{Method, Response, StatusCode};
use netscript_core::wire::Payload;
use netscript_core::wire::rpc::socket::Request;
use tracing::Span;

use super::caller::Caller;
use crate::invoke::{Call, Invoker, Outliving, Write};
use crate::routing::Target;
use crate::support::Share;
use crate::support::refusal::Refusal;
use crate::support::unwind::caught;
use crate::transport::claims::route_under;

pub(super) struct Answer {
    pub(super) reply: Response<Payload>,
    pub(super) has_principal: bool,
}

/// `share` covers the message. A call that the socket has `refused` is only logged, and is
/// answered when it is first polled.
pub(super) fn start(
    caller: &Caller,
    request: Request,
    share: Share,
    refused: Option<Box<Refusal>>,
) -> Outliving<Answer> {
    let Request { method, uri, headers: claimed, body } = request;
    let (service, sockets) = (Arc::clone(&caller.service), Arc::clone(&caller.sockets));
    let Invoker { routes, lifecycle, .. } = &*service.invoker;
    let route = route_under(routes, &caller.mount, method, uri);
    let may_write = routes.procedure(&route).is_some_and(|it| it.method() != Method::GET);
    let write = may_write.then(|| Write::new(lifecycle));

    let (mut head, ()) = http::Request::new(()).into_parts();
    let credentials;
    (head.headers, credentials) = caller.headers_for(claimed);
    (head.method, head.uri) = (route.method.clone(), route.uri.clone());
    head.extensions = caller.extensions.clone();
    let (mut call, span) = service.open(head, route, caller.peer, write.clone());
    call.credentials = credentials;
    call.exchange.cover(share);
    if let Some(of_the_upgrade) = call.head.extensions.get_mut() {
        *of_the_upgrade = call.exchange.request_id.clone();
    }

    let running = async move {
        let started = Instant::now();
        sockets.logger.iter().for_each(|logger| call.log_start(logger));
        let outcome = match refused {
            Some(refusal) => Err(refusal),
            None => caught(pin!(async { Ok(run(&service.invoker, &mut call, body).await) }))
                .await
                .unwrap_or_else(|cause| Err(Refusal::internal(cause))),
        };
        let mut reply = outcome.unwrap_or_else(|it| it.in_envelope().map(Payload::Value));
        if reply.headers().contains_key(SET_COOKIE) {
            tracing::warn!("A cookie was not set: a WebSocket has already sent its headers");
        }
        call.exchange.decorate(&mut reply);
        // In a message a cookie would not be set, and scripts could read it.
        reply.headers_mut().remove(SET_COOKIE);
        sockets.logger.iter().for_each(|logger| call.log_end(logger, started, &mut reply));
        call.exchange.trace.end(reply.status());
        Answer {
            reply: reply.map(in_this_span),
            has_principal: call.exchange.admission.principal.is_some(),
        }
    };
    Outliving::new(Box::pin(running), span, write)
}

async fn run(
    invoker: &Arc<Invoker>,
    call: &mut Call,
    body: Bytes,
) -> Result<Response<Payload>, Box<Refusal>> {
    let Target::Procedure(found) = call.route.target else {
        Box::pin(invoker.admit(call)).await?;
        return Err(Refusal::new(StatusCode::NOT_FOUND, "NOT_FOUND", "No procedure matched"));
    };
    let admitted = invoker.invoke(found, call, body.into()).await?;
    Ok(match admitted.run().await?.into_parts() {
        (head, Payload::Download(download)) => {
            Response::from_parts(head, Payload::Binary(Box::pin(invoker.gather(*download)).await?))
        }
        (head, payload) => Response::from_parts(head, payload),
    })
}

/// Lets the log lines of a stream name its call.
fn in_this_span(payload: Payload) -> Payload {
    let Payload::Stream(mut items) = payload else { return payload };
    let span = Span::current();
    Payload::Stream(Box::pin(futures_util::stream::poll_fn(move |task| {
        span.in_scope(|| items.as_mut().poll_next(task))
    })))
}
