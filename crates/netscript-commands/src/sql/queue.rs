//! The commands that wait for a connection.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::store::TransactionOptions;
use crate::telemetry::contain;
use crate::{Failure, StorePhase};

/// The memory that waiting commands may hold together.
const BUDGET: usize = 128 << 20;

/// What a command holds besides its input: its future, and the request that it serves.
const OVERHEAD: usize = 32 << 10;

/// A command is let in only if its input would fit this many times, so large ones are refused first.
const HEADROOM: usize = 8;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// Gives commands their turns in order. They wait here and not in the pool, where reads would
/// wait behind them.
pub(super) struct Queue {
    /// The commands that have a turn, or would have one but for consumers.
    front: Arc<Semaphore>,
    /// The one command that waits for a turn. Consumers wait behind it alone, or a flood of commands
    /// would emit events faster than they could ever be consumed.
    next: Semaphore,
    turns: Arc<Semaphore>,
    held_bytes: AtomicUsize,
    unserved: Mutex<Unserved>,
}

/// The commands that got no turn since the last line in the log.
#[derive(Default)]
struct Unserved {
    commands: u64,
    logged_at: Option<Instant>,
}

impl Queue {
    /// A queue that leaves a fifth of the connections to reads and the relay.
    pub(super) fn for_connections(connections: u32) -> Self {
        let turns = (connections - connections.div_ceil(5)).max(1);
        let places = || Arc::new(Semaphore::new((turns as usize).min(Semaphore::MAX_PERMITS)));
        Self {
            front: places(),
            next: Semaphore::new(1),
            turns: places(),
            held_bytes: AtomicUsize::new(0),
            unserved: Mutex::default(),
        }
    }

    /// Waits for a turn, unless the queue is full.
    pub(super) async fn turn(&self, options: TransactionOptions) -> Result<Turn, Failure> {
        let _front = match options.is_relayed {
            true => None,
            false => Some(self.reach_front(options.input_bytes).await?),
        };
        if let Ok(_turn) = self.turns.clone().try_acquire_owned() {
            return Ok(Turn { _turn, _front });
        }
        let _next = match options.is_relayed {
            true => None,
            false => self.next.acquire().await.ok(),
        };
        let turn = self.turns.clone().acquire_owned().await;
        Ok(Turn { _turn: turn.map_err(|closed| refusal().caused_by(closed))?, _front })
    }

    async fn reach_front(&self, input_bytes: usize) -> Result<OwnedSemaphorePermit, Failure> {
        if let Ok(place) = self.front.clone().try_acquire_owned() {
            return Ok(place);
        }
        let bytes = OVERHEAD + input_bytes;
        let admit =
            |held| (held + OVERHEAD + HEADROOM * input_bytes <= BUDGET).then(|| held + bytes);
        if self.held_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, admit).is_err() {
            self.note_unserved();
            return Err(refusal().caused_by("too many commands wait for the database"));
        }
        let mut place = Place { queue: self, bytes, since: Some(Instant::now()) };
        let reached = self.front.clone().acquire_owned().await;
        place.since = None;
        reached.map_err(|closed| refusal().caused_by(closed))
    }

    fn note_unserved(&self) {
        let mut unserved = self.unserved.lock().unwrap_or_else(PoisonError::into_inner);
        unserved.commands += 1;
        if unserved.logged_at.is_some_and(|time| time.elapsed() < LOG_INTERVAL) {
            return;
        }
        let commands = unserved.commands;
        *unserved = Unserved { commands: 0, logged_at: Some(Instant::now()) };
        drop(unserved);
        let queued_bytes = self.held_bytes.load(Ordering::Relaxed);
        contain(|| {
            tracing::warn!(
                commands,
                queued_bytes,
                "commands are refused: the database is saturated"
            )
        });
    }
}

fn refusal() -> Failure {
    Failure::store(StorePhase::Begin, true)
}

pub(super) struct Turn {
    _turn: OwnedSemaphorePermit,
    _front: Option<OwnedSemaphorePermit>,
}

/// A command's share of the budget.
struct Place<'a> {
    queue: &'a Queue,
    bytes: usize,
    /// When it began to wait, until it has its turn.
    since: Option<Instant>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        // The executor's timeout ends a wait by dropping it. A caller that leaves early is no sign.
        if self.since.is_some_and(|since| since.elapsed() > TransactionOptions::TIMEOUT / 2) {
            self.queue.note_unserved();
        }
        self.queue.held_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_consumer_waits_behind_one_command_alone() {
        let queue = Queue::for_connections(5);
        let ask = |is_relayed| {
            let (isolation, claim_wait) = (None, Duration::ZERO);
            let options = TransactionOptions { isolation, claim_wait, input_bytes: 0, is_relayed };
            Box::pin(queue.turn(options))
        };
        let mut taken = Vec::from_iter((0..4).map(|_| ask(true).now_or_never().unwrap()));
        let mut waiting = [ask(false), ask(false), ask(false), ask(true)];
        assert!(waiting.iter_mut().all(|turn| turn.now_or_never().is_none()));
        taken.truncate(2);
        let served = waiting.each_mut().map(|turn| turn.now_or_never());
        assert_eq!(served.each_ref().map(Option::is_some), [true, false, false, true]);
    }
}
