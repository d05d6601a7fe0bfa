//! One visit to the store: results go in, and leased rows come out.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::atomic::Ordering;

use tokio::time::Instant;

use super::lane::Lane;
use super::publish::{Finished, Leased, Verdict};
use super::queue::{Exchange, Exchanged};
use super::spans::mark_delivered;
use super::{Disposition, FailureClass, Lease, OutboxStore, RelayError, Settlement, Shared};
use crate::Timestamp;
use crate::telemetry::contain;
use crate::text::is_label;

pub(super) struct Progress {
    pub(super) delivered: usize,
    pub(super) rows: Vec<Leased>,
    pub(super) is_full: bool,
    pub(super) has_more: bool,
}

impl<S: OutboxStore> Shared<S> {
    /// Leaves the results in `finished` unless the store has answered.
    pub(super) async fn exchange(
        &self,
        lane: &Lane,
        finished: &mut Vec<Finished>,
        leases: bool,
    ) -> Result<Progress, RelayError> {
        let now = self.policy.sources.now().ok_or(RelayError::InvalidClock)?;
        let expiry = Instant::now() + self.policy.lease;
        let (mut results, mut endings) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for Finished { id, token, attempt, verdict, .. } in finished.iter() {
            let settlement = Settlement {
                id: id.clone(),
                disposition: self.disposition(verdict, *attempt, now),
            };
            results.entry(token.clone()).or_default().push(settlement.clone());
            endings.push(settlement);
        }
        let request = Exchange {
            service: self.service().map(str::to_owned),
            now,
            results: results.into_iter().collect(),
            lease: leases.then(|| self.new_lease(lane, now)).transpose()?,
        };
        let Exchanged { settled, rows, has_more } =
            lane.queue.exchange(&request).await.map_err(RelayError::Store)?;

        let mut delivered = 0;
        for (settlement, Finished { mut span, is_repeat, .. }) in endings.iter().zip(take(finished))
        {
            let is_recorded = is_repeat || settled.contains(&settlement.id);
            if self.is_delivered(lane, settlement, is_recorded) {
                delivered += 1;
                span.iter_mut().for_each(mark_delivered);
            }
        }

        let token = request.lease.as_ref().map(Lease::token);
        let is_foreign = rows.iter().any(|(row, _)| Some(&*row.claim_token) != token);
        if is_foreign || rows.len() > self.policy.batch_size {
            return Err(RelayError::InvalidResponse);
        }
        // A row that starts later would have too little of its lease left for a slow receiver.
        let start_by = Instant::now() + self.policy.lease / 3;
        let is_full = rows.len() == self.policy.batch_size;
        let rows = rows.into_iter().map(|(row, key)| Leased { row, key, start_by, expiry });
        Ok(Progress { delivered, rows: rows.collect(), is_full, has_more })
    }

    fn new_lease(&self, lane: &Lane, now: Timestamp) -> Result<Lease, RelayError> {
        let token = Some((self.policy.sources.ids)()).filter(|token| is_label(token));
        Ok(Lease {
            token: token.ok_or(RelayError::InvalidToken)?,
            service: self.service().map(str::to_owned),
            destination: lane.name.clone(),
            limit: self.policy.batch_size,
            now,
            until: now.checked_add(self.policy.lease).ok_or(RelayError::InvalidClock)?,
        })
    }

    /// Also logs the endings that need someone to look.
    fn is_delivered(&self, lane: &Lane, settlement: &Settlement, is_recorded: bool) -> bool {
        let (id, destination) = (&settlement.id, &lane.name);
        if !is_recorded {
            self.lost_leases.fetch_add(1, Ordering::Relaxed);
            contain(|| {
                tracing::warn!(id, destination, "outbox lease lost before its result was recorded")
            });
        } else if let Disposition::Terminal(class) = settlement.disposition {
            let class = class.name();
            contain(|| {
                tracing::error!(
                    id,
                    destination,
                    class,
                    "outbox row is terminal until it is redriven"
                )
            });
        }
        is_recorded && matches!(settlement.disposition, Disposition::Published(_))
    }

    fn disposition(&self, verdict: &Verdict, attempt: u32, now: Timestamp) -> Disposition {
        let policy = &self.policy;
        match *verdict {
            Verdict::Published(ref acceptance) => Disposition::Published(acceptance.clone()),
            Verdict::Unsent => Disposition::HandedBack,
            Verdict::Failed(class, None) => Disposition::Terminal(class),
            Verdict::Failed(class, _) if attempt >= policy.max_attempts => {
                Disposition::Terminal(class)
            }
            Verdict::Failed(class, Some(asked)) => {
                match contain(|| (policy.retry_at)(attempt, now)).flatten() {
                    Some(at) if at > now && at.duration_since(now) <= policy.max_retry_delay => {
                        Disposition::Retry(class, at.max(now.checked_add(asked).unwrap_or(at)))
                    }
                    _ => Disposition::Terminal(FailureClass::Misconfigured),
                }
            }
        }
    }
}
