//! Makes the calls of one process take their slots together, so that they never race each other.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::BoxError;
use crate::support::unwind::describe;

/// A key, its window's length and end, and the limit.
type Counter = (String, [u64; 3]);

#[derive(Debug, Default)]
pub(super) struct Queues(Mutex<HashMap<Counter, Arc<Queue>>>);

#[derive(Debug, Default)]
struct Queue {
    arrivals: AtomicU64,
    waiting: AtomicU64,
    round: tokio::sync::Mutex<Round>,
}

/// What one visit to the store has won for all who were waiting when it began.
#[derive(Debug, Default)]
struct Round {
    /// It is for the arrivals before this one.
    served_until: u64,
    slots: Range<u64>,
    error: Option<String>,
}

struct Place<'a> {
    queues: &'a Queues,
    counter: Counter,
    queue: Arc<Queue>,
    arrival: u64,
}

impl Queues {
    /// The number of the slot that this call gets, if any. `take` is asked for so many slots, and
    /// gives the numbers of those that it took.
    pub(super) async fn take_one<Fut>(
        &self,
        counter: Counter,
        take: impl FnOnce(u64) -> Fut,
    ) -> Result<Option<u64>, BoxError>
    where
        Fut: Future<Output = Result<Range<u64>, BoxError>>,
    {
        let place = self.join(counter);
        let queue = Arc::clone(&place.queue);
        let mut round = queue.round.lock().await;
        if place.arrival >= round.served_until {
            let (served_until, wanted) = {
                let _arrivals_wait = self.lock();
                (queue.arrivals.load(Ordering::Relaxed), queue.waiting.load(Ordering::Relaxed))
            };
            *round = match take(wanted).await {
                Ok(slots) => Round { served_until, slots, error: None },
                Err(error) => Round { served_until, slots: 0..0, error: Some(describe(&*error)) },
            };
        }
        // Before the next call's turn, which must not count this one as waiting.
        drop(place);
        round.error.clone().map_or_else(|| Ok(round.slots.next()), |error| Err(error.into()))
    }

    fn join(&self, counter: Counter) -> Place<'_> {
        let mut queues = self.lock();
        let queue = Arc::clone(queues.entry(counter.clone()).or_default());
        queue.waiting.fetch_add(1, Ordering::Relaxed);
        Place {
            queues: self,
            counter,
            arrival: queue.arrivals.fetch_add(1, Ordering::Relaxed),
            queue,
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Counter, Arc<Queue>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut queues = self.queues.lock();
        if self.queue.waiting.fetch_sub(1, Ordering::Relaxed) == 1 {
            queues.remove(&self.counter);
        }
    }
}
