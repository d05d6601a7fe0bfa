//! The topics of a subscription, on which its replicas disagree during a rollout.
//!
//! A replica cannot tell whether a topic that it lacks has been removed, or added by a newer one. So
//! a topic counts for as long as any relay has it, and for a while after.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Timestamp;

/// How often a relay says that it still has its topics.
pub(super) const CONFIRMATION: Duration = Duration::from_secs(60);

const GRACE: Duration = Duration::from_secs(10 * 60);

/// Each with the last time at which a relay had it, in Unix milliseconds.
pub(super) struct Topics(BTreeMap<String, i64>);

impl Topics {
    pub(super) fn read(json: Option<String>) -> Self {
        Self(json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::Value::from_iter(self.0.clone()).to_string()
    }

    pub(super) fn confirm(&mut self, own: &[&str], now: Timestamp) {
        self.0.extend(own.iter().map(|&topic| (topic.to_owned(), now.unix_millis())));
    }

    /// A relay that has only just `started` drops none: the others may be about to start too.
    pub(super) fn drop_unconfirmed(&mut self, started: Timestamp, now: Timestamp) {
        if let Some(cutoff) = now.checked_sub(GRACE).filter(|cutoff| started <= *cutoff) {
            self.0.retain(|_, confirmed| *confirmed > cutoff.unix_millis());
        }
    }

    pub(super) fn names(self) -> impl Iterator<Item = String> {
        self.0.into_keys()
    }
}
