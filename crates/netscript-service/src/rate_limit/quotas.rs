//! All the quotas of a service, in the three rounds in which a call meets them.

use std::any::Any;
use std::net::SocketAddr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue};
use sha2::{Digest, Sha256};
use smallvec::SmallVec;

use super::{Key, Limiter, RateLimit};
use crate::routing::{Procedures, Route, Target};
use crate::support::refusal::Refusal;
use crate::{ConfigError, Principal};

type Counted = Result<(), Box<Refusal>>;

#[derive(Default)]
pub(crate) struct Quotas {
    /// Before authentication: by address, or by a key from the request.
    early: Vec<Limiter>,
    by_principal: Vec<Limiter>,
    by_input: Vec<Limiter>,
}

/// What the quotas have made of one call so far.
#[derive(Default)]
pub(crate) struct Tally {
    /// How many of the early quotas have seen the call's current route.
    asked: usize,
    /// The early quotas that have counted the call, and so never do again.
    counted: SmallVec<[usize; 2]>,
    pub(crate) headers: Vec<(HeaderName, HeaderValue)>,
}

impl Quotas {
    pub(crate) fn add(
        &mut self,
        limit: RateLimit,
        procedures: &Procedures,
    ) -> Result<(), ConfigError> {
        let round = match limit.key {
            Key::Address | Key::Request(_) => &mut self.early,
            Key::Principal(_) => &mut self.by_principal,
            Key::Input { .. } => &mut self.by_input,
        };
        round.push(Limiter::new(limit, procedures)?);
        Ok(())
    }

    pub(crate) const fn early_len(&self) -> usize {
        self.early.len()
    }

    pub(crate) const fn needs_principal(&self) -> bool {
        !self.by_principal.is_empty()
    }

    pub(crate) fn needs_input(&self, route: &Route) -> bool {
        self.by_input.iter().any(|limiter| limiter.selection.has(route))
    }

    pub(crate) fn has_custom_key(&self) -> bool {
        self.early.iter().any(|limiter| !limiter.is_by_address())
    }

    /// Asks the first `until` early quotas, but for those that have seen this route.
    pub(crate) async fn count_early(
        &self,
        until: usize,
        route: &Route,
        request: &Parts,
        peer: Option<SocketAddr>,
        tally: &mut Tally,
    ) -> Counted {
        // A batch's key could be one that none of its items has, and its address cannot.
        let is_batch = matches!(route.target, Target::Batch(_));
        for (index, limiter) in self.early.iter().enumerate().take(until).skip(tally.asked) {
            tally.asked = index + 1;
            if !tally.counted.contains(&index)
                && (!is_batch || limiter.is_by_address())
                && limiter.selection.has(route)
            {
                tally.counted.push(index);
                limiter.count_request(request, peer, tally).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn count_principal(
        &self,
        route: &Route,
        request: &Parts,
        peer: Option<SocketAddr>,
        principal: Option<&Principal>,
        tally: &mut Tally,
    ) -> Counted {
        for limiter in self.by_principal.iter().filter(|it| it.selection.has(route)) {
            let (Key::Principal(tenant_of), Some(principal)) = (&limiter.options.key, principal)
            else {
                limiter.count_request(request, peer, tally).await?;
                continue;
            };
            // The prefixes keep a subject from spending a tenant's or an address's quota.
            let key = match tenant_of(principal) {
                Some(tenant) => format!("tenant:{tenant}"),
                None => format!("subject:{}", principal.subject()),
            };
            limiter.count(&key, None, tally).await?;
        }
        Ok(())
    }

    /// Reads the keys at once, since an input cannot be shared between threads.
    pub(crate) fn count_input<'a>(
        &'a self,
        route: &Route,
        input: Option<&dyn Any>,
        tally: &'a mut Tally,
    ) -> impl Future<Output = Counted> + use<'a> {
        let selecting = self.by_input.iter().filter(|limiter| limiter.selection.has(route));
        let keys = selecting.filter_map(|limiter| match &limiter.options.key {
            Key::Input { key, .. } => Some((limiter, format!("input:{}", digest(&key(input?)?)))),
            _ => None,
        });
        let keys: Vec<_> = keys.collect();
        async move {
            for (limiter, key) in keys {
                limiter.count(&key, None, tally).await?;
            }
            Ok(())
        }
    }

    /// Moves the slots that a batch has taken to the first of its items that would take them.
    pub(crate) fn hand_down(&self, batch: &mut Tally, item: &Route) -> Tally {
        let (counted, kept) = batch.counted.iter().copied().partition(|index| {
            self.early[*index].is_by_address() && self.early[*index].selection.has(item)
        });
        batch.counted = kept;
        Tally { counted, ..Tally::default() }
    }
}

/// The caller chose the text, which can be long or personal.
fn digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

impl Limiter {
    const fn is_by_address(&self) -> bool {
        matches!(self.options.key, Key::Address)
    }
}

impl Tally {
    /// The tally of the same call under another route, as after a layer that may have rewritten it.
    pub(crate) fn rerouted(&self) -> Self {
        Self { counted: self.counted.clone(), ..Self::default() }
    }

    pub(crate) const fn ask_again(&mut self) {
        self.asked = 0;
    }

    pub(crate) fn decorate(&mut self, response: &mut HeaderMap) {
        for (name, value) in self.headers.drain(..) {
            response.append(name, value);
        }
    }
}
