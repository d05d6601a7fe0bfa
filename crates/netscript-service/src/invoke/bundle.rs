//! A message that holds several calls, such as a batch. It has to be read before any of them can
//! be judged, so it is counted first and anonymous callers may send only a small one.

use std::mem::swap;
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::HeaderMap;
use http::request::Parts;

use super::{BodyLimit, Call, Exchange, Invoker};
use crate::routing::Route;
use crate::support::refusal::Refusal;

pub(crate) const ANONYMOUS_BYTES: usize = 256 << 10;

impl Invoker {
    /// `named` is the one call that the bundle's address names.
    pub(crate) async fn read_bundle(
        &self,
        bundle: &mut Call,
        named: &mut Route,
        body: Body,
    ) -> Result<Bytes, Box<Refusal>> {
        self.count_early(bundle, usize::MAX).await?;
        let length = BodyLimit::declared_length(&bundle.head.headers, &body);
        let is_small = length.is_some_and(|length| length <= ANONYMOUS_BYTES as u64)
            || self.body_limit.max_bytes <= ANONYMOUS_BYTES;
        let guard = self
            .guard
            .as_ref()
            .filter(|it| !is_small && it.guards_any(&self.routes, &bundle.route));
        if let Some(guard) = guard {
            // No credential is tried uncounted.
            self.count_as(bundle, named).await?;
            let Call { head, route, exchange, .. } = bundle;
            if let Err(refusal) =
                guard.identify(route, &head.headers, &mut exchange.admission).await
            {
                let reading =
                    self.body_limit.read(ANONYMOUS_BYTES, &head.headers, body, &mut exchange.share);
                return reading.await.map_err(|_| refusal.closing());
            }
        }
        let (limit, Call { head, exchange, .. }) = (&self.body_limit, bundle);
        limit.read(limit.max_bytes, &head.headers, body, &mut exchange.share).await
    }

    /// Counts a bundle whose calls cannot be made out as the call that it names.
    pub(crate) async fn count_unreadable(
        &self,
        bundle: &mut Call,
        named: &mut Route,
    ) -> Result<(), Box<Refusal>> {
        self.count_as(bundle, named).await?;
        let Call { head, exchange, .. } = bundle;
        let principal = exchange.admission.principal.as_ref();
        self.quotas
            .count_principal(named, head, exchange.peer, principal, &mut exchange.tally)
            .await
    }

    async fn count_as(&self, bundle: &mut Call, named: &mut Route) -> Result<(), Box<Refusal>> {
        swap(&mut bundle.route, named);
        bundle.exchange.tally.ask_again();
        let counted = self.count_early(bundle, usize::MAX).await;
        swap(&mut bundle.route, named);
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
        let tally = self.quotas.hand_down(&mut bundle.exchange.tally, &route);
        let exchange =
            Exchange { tally, write: None, is_logged: false, ..bundle.exchange.onward() };
        Call { head, credentials: Some(Arc::clone(credentials)), route, exchange }
    }
}
