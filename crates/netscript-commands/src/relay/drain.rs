//! One drain: lease a batch, publish its rows, and settle them as they finish.
//!
//! Nothing is spawned, so dropping a drain ends all of its work.

use std::sync::atomic::Ordering;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use super::publish::{Finished, Verdict};
use super::spans::mark_delivered;
use super::{Disposition, FailureClass, Lease, OutboxStore, RelayError, Settlement, Shared};
use crate::telemetry::contain;
use crate::text::is_label;
use crate::{Signal, Timestamp};

#[derive(Default)]
pub(super) struct Drained {
    pub(super) claimed: usize,
    pub(super) published: usize,
}

impl<S: OutboxStore> Shared<S> {
    pub(super) async fn drain(&self, caller: &Signal) -> Result<Drained, RelayError> {
        let _turn = self.turn.lock().await;
        if self.stop.is_cancelled() || caller.is_cancelled() {
            return Ok(Drained::default());
        }
        let lease = self.new_lease()?;
        let expiry = Instant::now() + self.policy.lease;
        let rows = self.store.claim(&lease).await.map_err(RelayError::Store)?;
        if rows.len() > lease.limit || rows.iter().any(|row| row.claim_token != lease.token) {
            return Err(RelayError::InvalidResponse);
        }

        let claimed = rows.len();
        let signal = self.stop.child();
        let (finished, results) = unbounded_channel();
        let publishing = async {
            let finished = finished;
            let deliver = |row| async {
                if caller.is_cancelled() {
                    signal.cancel();
                }
                // The receiver outlives this future, so the send cannot fail.
                let _ = finished.send(self.deliver(row, &signal).await);
            };
            stream::iter(rows).for_each_concurrent(self.policy.concurrency, deliver).await;
        };
        let signalling = async {
            tokio::select! {
                () = caller.cancelled() => {}
                () = sleep_until(expiry) => {}
            }
            signal.cancel();
            std::future::pending().await
        };
        let working =
            async { tokio::join!(biased; publishing, self.settle_all(&lease.token, results)).1 };
        let published = tokio::select! {
            biased;
            never = signalling => never,
            published = working => published?,
        };
        Ok(Drained { claimed, published })
    }

    fn now(&self) -> Result<Timestamp, RelayError> {
        self.policy.sources.now().ok_or(RelayError::InvalidClock)
    }

    fn new_lease(&self) -> Result<Lease, RelayError> {
        let token = Some((self.policy.sources.ids)())
            .filter(|token| is_label(token))
            .ok_or(RelayError::InvalidToken)?;
        let now = self.now()?;
        let until = now.checked_add(self.policy.lease).ok_or(RelayError::InvalidClock)?;
        Ok(Lease { token, limit: self.policy.batch_size, now, until })
    }

    /// Settles whatever has finished while the last write was under way, so that quick rows
    /// share a write and never wait for a slow one.
    async fn settle_all(
        &self,
        token: &str,
        mut results: UnboundedReceiver<Finished>,
    ) -> Result<usize, RelayError> {
        let mut published = Ok(0);
        let mut group = Vec::new();
        while results.recv_many(&mut group, self.policy.batch_size).await > 0 {
            // After an error the group stays leased, since the write may have committed.
            let settled = self.settle(token, std::mem::take(&mut group)).await;
            published = published.and_then(|count| Ok(count + settled?));
        }
        published
    }

    async fn settle(&self, token: &str, group: Vec<Finished>) -> Result<usize, RelayError> {
        let now = self.now()?;
        let (settlements, spans): (Vec<_>, Vec<_>) = group
            .into_iter()
            .map(|Finished { id, attempt, verdict, span }| {
                (Settlement { id, disposition: self.disposition(verdict, attempt, now) }, span)
            })
            .unzip();
        let changed =
            self.store.settle(token, now, &settlements).await.map_err(RelayError::Store)?;

        let mut published = 0;
        for (Settlement { id, disposition }, mut span) in settlements.into_iter().zip(spans) {
            match disposition {
                _ if !changed.contains(&id) => {
                    self.lost_leases.fetch_add(1, Ordering::Relaxed);
                    contain(|| {
                        tracing::warn!(id, "outbox lease lost before its result was recorded")
                    });
                }
                Disposition::Published(_) => {
                    published += 1;
                    span.iter_mut().for_each(mark_delivered);
                }
                Disposition::Terminal(class) => {
                    contain(|| {
                        tracing::error!(
                            id,
                            class = class.name(),
                            "outbox row is terminal until it is redriven"
                        )
                    });
                }
                Disposition::Retry(..) | Disposition::HandedBack => {}
            }
        }
        Ok(published)
    }

    fn disposition(&self, verdict: Verdict, attempt: u32, now: Timestamp) -> Disposition {
        let policy = &self.policy;
        match verdict {
            Verdict::Published(acceptance) => Disposition::Published(acceptance),
            Verdict::Unsent => Disposition::HandedBack,
            Verdict::Failed(class) if attempt >= policy.max_attempts => {
                Disposition::Terminal(class)
            }
            Verdict::Failed(class) => match contain(|| (policy.retry_at)(attempt, now)).flatten() {
                Some(at) if at > now && at.duration_since(now) <= policy.max_retry_delay => {
                    Disposition::Retry(class, at)
                }
                _ => Disposition::Terminal(FailureClass::Misconfigured),
            },
        }
    }
}
