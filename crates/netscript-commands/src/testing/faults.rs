use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::lock;
use crate::{Executor, Failure, StorePhase};

const VISITS_KEPT: usize = 128;

/// A point in an execution at which a fault can be injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Boundary {
    /// The request is valid, and the store has not been called.
    BeforeTransaction,
    /// The key is claimed.
    AfterClaim,
    /// The handler has returned.
    AfterHandler,
    /// The store has the audit rows.
    AfterAudit,
    /// The store has the outbox rows.
    AfterOutbox,
    /// The receipt holds the response.
    AfterReceiptComplete,
    /// Everything is committed. A fault here is a lost answer.
    AfterCommitBeforeReturn,
}

/// Makes one executor fail at a chosen [`Boundary`].
#[derive(Clone, Debug)]
pub struct FaultController(Arc<Mutex<Faults>>);

#[derive(Debug, Default)]
struct Faults {
    armed: Option<(Boundary, Failure)>,
    visited: VecDeque<Boundary>,
}

impl FaultController {
    /// Makes a controller for `executor`, which keeps running the production algorithm.
    pub fn attach<S>(executor: &mut Executor<S>) -> Self {
        executor.faults.insert(Self(Arc::default())).clone()
    }

    /// Fails once at `boundary`, with a `store_failure` that is not retryable.
    pub fn fail_next(&self, boundary: Boundary) {
        self.fail_next_with(boundary, Failure::store(StorePhase::Business, false));
    }

    /// Fails once at `boundary` with `failure`, in place of any fault that is armed.
    pub fn fail_next_with(&self, boundary: Boundary, failure: Failure) {
        lock(&self.0).armed = Some((boundary, failure));
    }

    /// The last 128 boundaries reached, oldest first.
    pub fn visited(&self) -> Vec<Boundary> {
        lock(&self.0).visited.iter().copied().collect()
    }

    /// Forgets the armed fault and the visits.
    pub fn clear(&self) {
        *lock(&self.0) = Faults::default();
    }

    pub(crate) fn reach(&self, boundary: Boundary) -> Result<(), Failure> {
        let mut faults = lock(&self.0);
        if faults.visited.len() == VISITS_KEPT {
            faults.visited.pop_front();
        }
        faults.visited.push_back(boundary);
        faults
            .armed
            .take_if(|(armed, _)| *armed == boundary)
            .map_or(Ok(()), |(_, failure)| Err(failure))
    }
}
