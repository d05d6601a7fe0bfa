//! Tools to test commands and stores. They need no database, and certify none.

mod conformance;
mod determinism;
mod faults;
mod memory;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::conformance::{
    ConformanceError, ConformanceReport, Fixture, Inspection, MemoryFixture, NegativeControl,
    run_conformance,
};
pub use self::determinism::{DeterminismReport, assert_determinism};
pub use self::faults::{Boundary, FaultController};
pub use self::memory::{CommitBarrier, MemoryConnection, MemorySnapshot, MemoryStore};

/// Locks past a panic, which must leave the kit usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
