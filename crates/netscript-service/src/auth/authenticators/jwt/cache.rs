//! When to ask the issuer for its keys.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jsonwebtoken::Header;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::issuer::Issuer;
use super::keys::Key;
use crate::BoxError;
use crate::support::unwind::describe;

/// How long keys outlive their `max_age` while the issuer is down.
const OUTAGE_GRACE: Duration = Duration::from_secs(86_400);

/// The longest cooldown while there are no keys, as when the issuer starts after the service.
const FIRST_COOLDOWN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct Refresh {
    pub(super) max_age: Duration,
    pub(super) cooldown: Duration,
}

impl Default for Refresh {
    fn default() -> Self {
        Self { max_age: Duration::from_secs(600), cooldown: Duration::from_secs(10) }
    }
}

pub(super) struct KeyCache {
    issuer: Issuer,
    refresh: Refresh,
    known: Mutex<Known>,
    /// When the last fetch ended. It is locked while one runs.
    last_fetch: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

#[derive(Clone, Default)]
struct Known {
    keys: Arc<[Key]>,
    fetched_at: Option<Instant>,
    /// Why the last fetch failed, if it did.
    failure: Option<Arc<str>>,
}

impl Known {
    fn serves(&self, header: &Header, max_age: Duration) -> bool {
        self.fetched_at.is_some_and(|at| at.elapsed() < max_age)
            && self.keys.iter().any(|key| key.fits(header))
    }
}

impl KeyCache {
    pub(super) fn new(issuer: Issuer, refresh: Refresh) -> Self {
        Self { issuer, refresh, known: Mutex::default(), last_fetch: Arc::default() }
    }

    pub(super) async fn for_token(
        self: &Arc<Self>,
        header: &Header,
    ) -> Result<Arc<[Key]>, BoxError> {
        let max_age = self.refresh.max_age;
        let max_age_in_outage = max_age.saturating_add(OUTAGE_GRACE);
        let known = self.known().clone();
        if known.serves(header, max_age) {
            return Ok(known.keys);
        }
        // Requests do not wait for an issuer that is known to be down.
        if known.failure.is_some() && known.serves(header, max_age_in_outage) {
            if let Ok(turn) = Arc::clone(&self.last_fetch).try_lock_owned() {
                self.fetch_if_due(turn);
            }
            return Ok(known.keys);
        }
        let asked_at = Instant::now();
        let turn = Arc::clone(&self.last_fetch).lock_owned().await;
        // A fetch that ended during the wait answers this request too.
        if turn.is_none_or(|ended| ended <= asked_at)
            && let Some(fetch) = self.fetch_if_due(turn)
        {
            fetch.await?;
        }
        let known = self.known().clone();
        match &known.failure {
            Some(failure) if !known.serves(header, max_age_in_outage) => {
                Err(format!("JWT keys could not be fetched: {failure}").into())
            }
            _ => Ok(known.keys),
        }
    }

    /// The fetch has a task of its own, so that clients cannot restart it by hanging up.
    fn fetch_if_due(
        self: &Arc<Self>,
        mut last_fetch: OwnedMutexGuard<Option<Instant>>,
    ) -> Option<tokio::task::JoinHandle<()>> {
        let cooldown = match self.known().fetched_at {
            Some(_) => self.refresh.cooldown,
            None => self.refresh.cooldown.min(FIRST_COOLDOWN),
        };
        if last_fetch.is_some_and(|ended| ended.elapsed() < cooldown) {
            return None;
        }
        let cache = Arc::clone(self);
        Some(tokio::spawn(async move {
            let outcome = cache.issuer.fetch_keys().await;
            *last_fetch = Some(Instant::now());
            match outcome {
                Ok(keys) => {
                    *cache.known() =
                        Known { keys: keys.into(), fetched_at: *last_fetch, failure: None };
                }
                Err(cause) => {
                    let error = describe(&*cause);
                    tracing::warn!(error, "JWT keys could not be fetched");
                    cache.known().failure = Some(error.into());
                }
            }
        }))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
