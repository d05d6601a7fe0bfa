//! Signed webhooks that feed a consumer.

use std::sync::Arc;

use axum::response::IntoResponse;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::ServiceBuilder;
use crate::commands::Store;
use crate::commands::relay::{ReceiveError, WebhookReceiver};
use crate::support::refusal::Refusal;
use crate::{Response, RouteMethod};

impl ServiceBuilder {
    /// Takes signed webhooks at `path`, and answers 204 once their effect has committed.
    ///
    /// The signature is the credential, so the path needs no other, even under `/api`.
    pub fn with_webhook<S: Store>(self, path: &str, receiver: WebhookReceiver<S>) -> Self {
        let shared = Arc::new((receiver, self.config.name.clone()));
        let receive = move |headers: HeaderMap, body: Bytes| async move {
            let (receiver, service) = &*shared;
            answer(receiver.receive(service, &headers, &body).await)
        };
        let earlier = self.raw_routes.len();
        let mut service = self.route(RouteMethod::Post, path, receive);
        service.raw_routes[earlier..].iter_mut().for_each(|route| route.guards_itself = true);
        service
    }
}

fn answer(outcome: Result<(), ReceiveError>) -> Response {
    let refusal = match outcome {
        Ok(()) => return StatusCode::NO_CONTENT.into_response(),
        Err(ReceiveError::Unsigned(problem)) => {
            Refusal::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", problem)
        }
        Err(ReceiveError::Malformed(problem)) => {
            Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", problem)
        }
        Err(ReceiveError::Busy) => Refusal::unavailable("The event cannot be stored now"),
        Err(error) => Refusal::internal(error.into()),
    };
    refusal.response()
}
