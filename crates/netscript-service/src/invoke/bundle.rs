//! A message that holds several calls, such as a batch. It has to be read before any of them can
//! be judged, so it is counted first and anonymous callers may send only a small one.

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::HeaderMap;
use http::request::Parts;

use super::{BodyLimit, Call, Exchange, Invoker};
use crate::routing::Route;
use crate::support::refusal::Refusal;

const ANONYMOUS_BYTES: usize = 256 << 10;

impl Invoker {
    pub(crate) async fn read_bundle(
        &self,
        bundle: &mut Call,
        body: Body,
    ) -> Result<Bytes, Box<Refusal>> {
        self.count_early(bundle, usize::MAX).await?;
        let Call { head, route, exchange, .. } = bundle;
        let small = BodyLimit { max_bytes: ANONYMOUS_BYTES, ..self.body_limit };
        let length = BodyLimit::declared_length(&head.headers, &body);
        let is_small = length.is_some_and(|length| length <= ANONYMOUS_BYTES as u64);
        if let Some(guard) = &self.guard
            && !is_small
            && self.body_limit.max_bytes > ANONYMOUS_BYTES
            && let Err(refusal) =
                guard.identify(&self.routes, route, &head.headers, &mut exchange.admission).await
        {
            return small.read(&head.headers, body).await.map_err(|_| refusal.closing());
        }
        Ok(self.body_limit.read(&head.headers, body).await?)
    }

    /// Counts a bundle whose calls cannot be made out as the one call that its address names.
    pub(crate) async fn count_unreadable(
        &self,
        bundle: &mut Call,
        named: Route,
    ) -> Result<(), Box<Refusal>> {
        let own = std::mem::replace(&mut bundle.route, named);
        bundle.exchange.tally.ask_again();
        let counted = self.count_early(bundle, usize::MAX).await;
        bundle.route = own;
        counted
    }

    /// One of a bundle's calls. Authenticators see `credentials`, which are the bundle's headers.
    pub(crate) fn call_in(
        &self,
        bundle: &mut Call,
        credentials: &Arc<HeaderMap>,
        head: Parts,
        route: Route,
    ) -> Call {
        let tally = self.quotas.hand_down(&mut bundle.exchange.tally, (&self.routes, &route));
        let exchange = Exchange { tally, write: None, ..bundle.exchange.onward() };
        Call { head, credentials: Some(Arc::clone(credentials)), route, exchange }
    }
}
