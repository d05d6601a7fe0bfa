//! A message that only a known caller may send, and that holds at most one call. Its sender is
//! authenticated once, and no quota counts both the message and its call.

use axum::body::Body;
use bytes::Bytes;
use http::HeaderMap;

use super::{ANONYMOUS_BYTES, Call, Invoker};
use crate::routing::Route;
use crate::support::refusal::Refusal;

impl Invoker {
    /// Refuses a message without a credential, if the service has guards at all.
    pub(crate) async fn admit_sender(&self, message: &mut Call) -> Result<(), Box<Refusal>> {
        let Call { head, route, exchange, .. } = message;
        let (credentials, admission) = (&head.headers, &mut exchange.admission);
        match &self.guard {
            Some(guard) if guard.declares(route) => {
                guard.admit(&self.routes, route, credentials, admission).await
            }
            Some(guard) => guard.identify(route, credentials, admission).await,
            None => Ok(()),
        }
    }

    /// Reads a message, or only a small one if its sender has been refused.
    pub(crate) async fn read_message(
        &self,
        message: &mut Call,
        max_bytes: usize,
        body: Body,
    ) -> Result<Bytes, Box<Refusal>> {
        let Call { head, exchange, .. } = message;
        let is_refused = self.guard.is_some() && exchange.admission.principal.is_none();
        let max_bytes = if is_refused { max_bytes.min(ANONYMOUS_BYTES) } else { max_bytes };
        self.body_limit.read(max_bytes, &head.headers, body, &mut exchange.share).await
    }

    /// Lets the address quotas of `route` count the call of a sender that has been refused.
    pub(crate) async fn count_refused(
        &self,
        message: &mut Call,
        route: &Route,
    ) -> Result<(), Box<Refusal>> {
        let mut call = message.of_sender(route.clone(), message.head.headers.clone());
        let counted = self.count_early(&mut call, usize::MAX).await;
        message.take_over(&mut call);
        counted
    }

    /// Counts a message that holds no call against its sender.
    pub(crate) async fn count_sender(&self, message: &mut Call) -> Result<(), Box<Refusal>> {
        let Call { head, route, exchange, .. } = message;
        let principal = exchange.admission.principal.as_ref();
        self.quotas
            .count_principal(route, head, exchange.peer, principal, &mut exchange.tally)
            .await
    }

    /// Whether the guards would admit the sender's call of `route`.
    pub(crate) async fn sender_may_call(&self, message: &Call, route: &Route) -> bool {
        match (&self.guard, &message.exchange.admission.principal) {
            (Some(guard), Some(sender)) => guard.would_admit(&self.routes, route, sender).await,
            (guard, _) => guard.is_none(),
        }
    }
}

impl Call {
    /// The one call that this message holds.
    pub(crate) fn of_sender(&self, route: Route, headers: HeaderMap) -> Self {
        let (mut head, ()) = http::Request::new(()).into_parts();
        (head.method, head.uri, head.headers) = (route.method.clone(), route.uri.clone(), headers);
        (head.version, head.extensions) = (self.head.version, self.head.extensions.clone());
        let mut exchange = self.exchange.onward();
        exchange.admission.sender = self.exchange.admission.principal.clone();
        exchange.is_logged = false;
        Self { head, credentials: None, route, exchange }
    }

    /// Has this message's answer say what the guards and the quotas made of its call.
    pub(crate) fn take_over(&mut self, call: &mut Self) {
        self.exchange.absorb(&mut call.exchange);
        self.exchange.tally.headers.append(&mut call.exchange.tally.headers);
    }
}
