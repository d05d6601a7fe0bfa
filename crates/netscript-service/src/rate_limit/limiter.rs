//! The rate-limit stage.

use std::net::SocketAddr;
use std::sync::Once;
use std::time::{SystemTime, UNIX_EPOCH};

use http::request::Parts;
use percent_encoding::percent_decode_str;

use super::address::Address;
use super::{RateLimit, RateLimitRequest};
use crate::responses::Refusal;
use crate::routing::path::below;
use crate::routing::{Procedures, Route};
use crate::{BoxError, ConfigError, ProcedureInfo};

pub(crate) struct Limiter {
    options: RateLimit,
    window_ms: u64,
    /// Each path without trailing slashes, and whether all under it is selected too.
    paths: Vec<(String, bool)>,
    warn_of_no_peer: Once,
}

impl Limiter {
    pub(crate) fn new(options: RateLimit, procedures: &Procedures) -> Result<Self, ConfigError> {
        if options.routes.is_empty() && options.procedures.is_empty() {
            return Err(ConfigError::new("Rate-limit routes must not be empty"));
        }
        let paths = options.routes.iter().map(|route| {
            let subtree = route.strip_suffix("/*");
            let path = subtree.unwrap_or(route);
            if !route.starts_with('/') || path.contains(['*', '?', '#', '{']) {
                return Err(ConfigError::new("Rate-limit routes must be exact paths or end in /*"));
            }
            let path = percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy();
            Ok((path.into_owned(), subtree.is_some()))
        });
        let paths = paths.collect::<Result<_, _>>()?;
        let mut names = options.procedures.iter();
        if let Some(name) =
            names.find(|name| !procedures.iter().any(|served| served.is_under(name)))
        {
            return Err(ConfigError::new(format!("Rate-limit procedure `{name}` is not served")));
        }
        if options.ipv6_prefix > 128 {
            return Err(ConfigError::new("Rate-limit ipv6Prefix must be an integer from 0 to 128"));
        }
        let window_ms = options.window.as_millis().try_into().unwrap_or(u64::MAX);
        RateLimitRequest::new("", options.limit, window_ms, 0)?;
        options.store.validate()?;
        Ok(Self { options, window_ms, paths, warn_of_no_peer: Once::new() })
    }

    pub(crate) fn selects(
        &self,
        route: &Route,
        procedure: Option<&ProcedureInfo>,
        may_be_served: bool,
    ) -> bool {
        let is_listed = |path: &str| {
            let path = path.trim_end_matches('/');
            self.paths.iter().any(|(listed, is_subtree)| match is_subtree {
                true => below(listed, path).is_some(),
                false => listed == path,
            })
        };
        // A parameter is decoded whole, so `a%3Ab` reaches the same handler as `a:b`.
        let is_listed_when_decoded =
            || is_listed(&percent_decode_str(route.uri.path()).decode_utf8_lossy());
        is_listed(route.path())
            || (may_be_served && route.path().contains('%') && is_listed_when_decoded())
            || procedure
                .is_some_and(|p| self.options.procedures.iter().any(|name| p.is_under(name)))
    }

    pub(crate) const fn has_custom_key(&self) -> bool {
        self.options.key.is_some()
    }

    /// Takes a slot under the key of `request`.
    pub(crate) async fn admit(
        &self,
        request: &Parts,
        peer: Option<SocketAddr>,
    ) -> Result<(), Box<Refusal>> {
        let key = match &self.options.key {
            Some(key) => key(request).await.map_err(Refusal::internal)?,
            None => self.address_key(request, peer),
        };
        let now = self.options.now.as_ref().map_or_else(system_time, |now| now());
        let slot = RateLimitRequest::new(&key, self.options.limit, self.window_ms, now);
        let slot = slot.map_err(BoxError::from).map_err(Refusal::internal)?;
        let decision = self.options.store.take(slot).await.map_err(Refusal::internal)?;
        if decision.is_allowed() {
            return Ok(());
        }
        Err(Refusal::rate_limited(decision.reset_at().saturating_sub(now).div_ceil(1000).max(1)))
    }

    fn address_key(&self, request: &Parts, peer: Option<SocketAddr>) -> String {
        let Some(peer) = peer else {
            self.warn_of_no_peer.call_once(|| {
                tracing::warn!(
                    "Rate limit has no socket metadata or custom key; all clients share one quota"
                );
            });
            return "unknown".into();
        };
        Address::of_client(&request.headers, peer, &self.options.trust)
            .key(self.options.ipv6_prefix)
    }
}

fn system_time() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_secs() * 1000 + u64::from(elapsed.subsec_millis())
}
