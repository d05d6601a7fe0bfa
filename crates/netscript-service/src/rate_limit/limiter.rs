//! One checked quota.

use std::net::SocketAddr;
use std::sync::Once;
use std::time::{SystemTime, UNIX_EPOCH};

use http::request::Parts;
use http::{HeaderName, HeaderValue};

use super::address::{Address, FORWARDED_FOR};
use super::selection::Selection;
use super::{Key, RateLimit, RateLimitRequest, Tally};
use crate::routing::Procedures;
use crate::support::refusal::Refusal;
use crate::{BoxError, ConfigError};

const STANDING_HEADER: HeaderName = HeaderName::from_static("ratelimit");
const POLICY_HEADER: HeaderName = HeaderName::from_static("ratelimit-policy");

pub(super) struct Limiter {
    pub(super) options: RateLimit,
    window_ms: u64,
    pub(super) selection: Selection,
    warn_of_no_peer: Once,
    warn_of_a_proxy: Once,
}

impl Limiter {
    pub(super) fn new(options: RateLimit, procedures: &Procedures) -> Result<Self, ConfigError> {
        let selection = Selection::new(&options.routes, &options.procedures, procedures)?;
        check_procedures(&options, procedures)?;
        if options.ipv6_prefix > 128 {
            return Err(ConfigError::new("Rate-limit ipv6_prefix must be from 0 to 128"));
        }
        if options.burst.is_some() && !options.store.is_smooth_capable() {
            return Err(ConfigError::new(
                "Rate-limit `smooth` needs a store that supports it, such as `MemoryStore` or `RedisStore`",
            ));
        }
        options.store.validate()?;
        let window_ms = options.window.as_millis().try_into().unwrap_or(u64::MAX);
        let limiter = Self {
            options,
            window_ms,
            selection,
            warn_of_no_peer: Once::new(),
            warn_of_a_proxy: Once::new(),
        };
        limiter.slot("", 0)?;
        Ok(limiter)
    }

    /// Takes a slot under the key that a request has before authentication.
    pub(super) async fn count_request(
        &self,
        request: &Parts,
        peer: Option<SocketAddr>,
        tally: &mut Tally,
    ) -> Result<(), Box<Refusal>> {
        let (key, site) = match (&self.options.key, peer) {
            (Key::Request(key), _) => (key(request).await.map_err(Refusal::internal)?, None),
            (_, Some(peer)) => {
                let client = self.client(request, peer);
                (client.key(self.options.ipv6_prefix), client.site())
            }
            (_, None) => {
                self.warn_of_no_peer.call_once(|| {
                    tracing::warn!("Rate limit has no socket metadata or custom key; all clients share one quota");
                });
                ("unknown".into(), None)
            }
        };
        self.count(&key, site, tally).await
    }

    pub(super) async fn count(
        &self,
        key: &str,
        site: Option<u64>,
        tally: &mut Tally,
    ) -> Result<(), Box<Refusal>> {
        let now = self.options.now.as_ref().map_or_else(system_time, |now| now());
        let mut slot = self.slot(key, now).map_err(BoxError::from).map_err(Refusal::internal)?;
        slot.site = site;
        let decision = self.options.store.take(slot).await.map_err(Refusal::internal)?;
        let seconds = || decision.reset_at().saturating_sub(now).div_ceil(1000).max(1);
        if !decision.is_allowed() {
            tally.headers.extend(self.headers(Some(0), seconds()));
            return Err(Refusal::rate_limited(seconds()));
        }
        if self.options.is_announced {
            tally.headers.extend(self.headers(decision.remaining(), seconds()));
        }
        Ok(())
    }

    fn slot<'a>(&self, key: &'a str, now: u64) -> Result<RateLimitRequest<'a>, ConfigError> {
        let slot = RateLimitRequest::new(key, self.options.limit, self.window_ms, now)?;
        self.options.burst.map_or(Ok(slot), |burst| slot.smooth(burst))
    }

    /// As the IETF's draft on RateLimit header fields writes them, which has no window below 1 s.
    fn headers(
        &self,
        remaining: Option<u64>,
        seconds: u64,
    ) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        let window = self.window_ms.div_ceil(1000);
        let quota =
            u128::from(self.options.limit) * u128::from(window * 1000) / u128::from(self.window_ms);
        let name = format!(r#""{quota}-in-{window}s""#);
        let policy = (POLICY_HEADER, format!("{name};q={quota};w={window}"));
        let standing =
            remaining.map(|left| (STANDING_HEADER, format!("{name};r={left};t={seconds}")));
        standing
            .into_iter()
            .chain([policy])
            .filter_map(|(name, value)| Some((name, value.parse().ok()?)))
    }

    fn client(&self, request: &Parts, peer: SocketAddr) -> Address {
        if !self.warn_of_a_proxy.is_completed()
            && request.headers.contains_key(FORWARDED_FOR)
            && !self.options.trust.trusts_peer(peer)
        {
            self.warn_of_a_proxy.call_once(|| {
                tracing::warn!(
                    peer = %peer.ip(),
                    "X-Forwarded-For is ignored from this peer. If it is your proxy, its clients share one \
                     quota until `RateLimit::trust_proxy` names it"
                );
            });
        }
        Address::of_client(&request.headers, peer, &self.options.trust)
    }
}

fn check_procedures(options: &RateLimit, procedures: &Procedures) -> Result<(), ConfigError> {
    let problem = |text: String| Err(ConfigError::new(format!("Rate-limit {text}")));
    for name in &options.procedures {
        let mut named = procedures.iter().filter(|it| it.procedure().is_under(name)).peekable();
        if named.peek().is_none() {
            return problem(format!("procedure `{name}` is not served"));
        }
        if let Key::Input { of, type_name, .. } = options.key
            && let Some(other) = named.find(|served| served.endpoint.input_type() != of)
        {
            let other = other.procedure().name();
            return problem(format!(
                "`by_input` reads a `{type_name}`, which is not the input of `{other}`"
            ));
        }
    }
    match options.key {
        Key::Input { .. } if !options.routes.is_empty() => {
            problem("`by_input` selects with `procedures`, and not with `routes`".into())
        }
        _ => Ok(()),
    }
}

fn system_time() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_secs() * 1000 + u64::from(elapsed.subsec_millis())
}
