//! What a socket keeps of its upgrade, and what a call may add to that.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT_LANGUAGE, CONTENT_DISPOSITION, CONTENT_TYPE, COOKIE};
use http::{Extensions, HeaderMap, HeaderName, HeaderValue};

use super::Sockets;
use crate::invoke::Call;
use crate::transport::http::Service;

/// How long a judgement of the upgrade holds, if the service cannot repeat it.
const VOUCHED_AGE: Duration = Duration::from_secs(3600);

pub(super) struct Caller {
    pub(super) service: Arc<Service>,
    pub(super) sockets: Arc<Sockets>,
    /// The RPC mount or alias that was upgraded.
    pub(super) mount: String,
    pub(super) peer: Option<SocketAddr>,
    /// What tower layers have left.
    pub(super) extensions: Extensions,
    /// Whether procedures need a principal, and no call has shown one yet.
    pub(super) is_stranger: bool,
    headers: Arc<HeaderMap>,
}

impl Caller {
    pub(super) fn new(service: &Arc<Service>, sockets: &Arc<Sockets>, upgrade: &Call) -> Self {
        let Call { head, route, exchange, .. } = upgrade;
        let (guard, routes) = (&service.invoker.guard, &service.invoker.routes);
        let lasting = head.headers.iter().filter(|(name, _)| !is_of_one_request(name));
        // A clone would keep the whole buffer that the upgrade was read into.
        let copies = lasting.filter_map(|(name, value)| {
            Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?))
        });
        Self {
            service: Arc::clone(service),
            sockets: Arc::clone(sockets),
            mount: route.uri.path().trim_end_matches('/').to_owned(),
            peer: exchange.peer,
            extensions: Some(&head.extensions)
                .filter(|it| !it.is_empty())
                .cloned()
                .unwrap_or_default(),
            is_stranger: guard.as_ref().is_some_and(|guard| guard.guards_any(routes, route)),
            headers: Arc::new(copies.collect()),
        }
    }

    pub(super) fn max_age(&self) -> Option<Duration> {
        let Sockets { options, is_guarded_by_host, has_layers, .. } = &*self.sockets;
        let has_identity =
            self.service.identity.trusted.iter().any(|name| self.headers.contains_key(name));
        options
            .max_age
            .or((has_identity || *is_guarded_by_host || *has_layers).then_some(VOUCHED_AGE))
    }

    /// A call's headers and, if they differ, those that authenticators see. These get nothing from
    /// the call but its credentials, which then replace all those of the upgrade.
    pub(super) fn headers_for(
        &self,
        mut claimed: Vec<(HeaderName, HeaderValue)>,
    ) -> (HeaderMap, Option<Arc<HeaderMap>>) {
        let mut headers = HeaderMap::clone(&self.headers);
        let has_guard = self.service.invoker.guard.is_some();
        let credentials = if has_guard { &self.service.identity.credentials[..] } else { &[] };
        let has_own = claimed.iter().any(|(name, _)| credentials.contains(name));
        // Cookies are more than credentials, so the handler still gets them.
        let mut lends_cookies = false;
        if has_own {
            lends_cookies =
                headers.contains_key(COOKIE) && claimed.iter().all(|(name, _)| name != COOKIE);
            for name in credentials.iter().filter(|name| !(lends_cookies && *name == COOKIE)) {
                headers.remove(name);
            }
            append(&mut headers, claimed.extract_if(.., |(name, _)| credentials.contains(name)));
        }

        claimed.retain(|(name, _)| self.may_claim(name));
        let for_authenticators = (has_guard && (lends_cookies || !claimed.is_empty())).then(|| {
            if !has_own {
                return Arc::clone(&self.headers);
            }
            let mut apart = headers.clone();
            if lends_cookies {
                apart.remove(COOKIE);
            }
            Arc::new(apart)
        });
        if claimed.iter().any(|(name, _)| name == ACCEPT_LANGUAGE) {
            headers.remove(ACCEPT_LANGUAGE);
        }
        append(&mut headers, claimed.into_iter());
        (headers, for_authenticators)
    }

    /// A proxy or a layer may have set any header of the upgrade, so those win.
    fn may_claim(&self, name: &HeaderName) -> bool {
        let identity = &self.service.identity;
        if [CONTENT_TYPE, CONTENT_DISPOSITION, ACCEPT_LANGUAGE].contains(name) {
            return true;
        }
        let is_barred = match identity.credentials.contains(name) {
            true => self.sockets.is_guarded_by_host,
            false => identity.is_for_the_request_alone(name),
        };
        !is_barred && !self.headers.contains_key(name)
    }
}

fn append(headers: &mut HeaderMap, more: impl Iterator<Item = (HeaderName, HeaderValue)>) {
    // It fails only with tens of thousands of headers, which nothing reads.
    more.for_each(|(name, value)| drop(headers.try_append(name, value)));
}

/// The handshake, and what names a single request.
fn is_of_one_request(name: &HeaderName) -> bool {
    let names = [
        "connection",
        "upgrade",
        "idempotency-key",
        "last-event-id",
        "x-request-id",
        "traceparent",
        "tracestate",
    ];
    names.contains(&name.as_str())
        || ["sec-websocket-", "content-"].iter().any(|it| name.as_str().starts_with(it))
}
