//! The behaviour that every store must show under the executor.

mod cases;
mod fixture;
mod harness;
mod probe;
mod spy;

use std::error::Error;
use std::fmt;

use self::cases::CASES;
pub use self::fixture::{Fixture, Inspection, MemoryFixture, NegativeControl};
use self::harness::Harness;
use crate::BoxError;

/// Runs the 22 cases, each on a fresh and empty fixture, and stops at the first that fails.
///
/// Passing shows the store's semantics. It shows nothing about its locks or pooled connections.
///
/// ```
/// use netscript_commands::testing::{MemoryFixture, NegativeControl, run_conformance};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// assert!(run_conformance(async || MemoryFixture::default()).await.is_ok());
/// assert!(run_conformance(async || NegativeControl::new(MemoryFixture::default())).await.is_err());
/// # }
/// ```
pub async fn run_conformance<F: Fixture>(
    mut new_fixture: impl AsyncFnMut() -> F,
) -> Result<ConformanceReport, ConformanceError> {
    let mut passed = Vec::new();
    for (name, case) in CASES {
        let harness = Harness::new(new_fixture().await);
        harness.run(case).await.map_err(|error| ConformanceError { case: name, ..error })?;
        passed.push(name);
    }
    Ok(ConformanceReport { passed })
}

/// The cases that a store passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConformanceReport {
    passed: Vec<&'static str>,
}

impl ConformanceReport {
    /// Their names, in the order they ran.
    pub fn cases(&self) -> &[&'static str] {
        &self.passed
    }

    /// How much this shows: `semantic_fixture`.
    pub fn assurance(&self) -> &'static str {
        "semantic_fixture"
    }
}

/// An invariant that a store broke.
#[derive(Debug)]
pub struct ConformanceError {
    case: &'static str,
    invariant: &'static str,
    found: BoxError,
}

impl ConformanceError {
    fn new(invariant: &'static str, found: impl Into<BoxError>) -> Self {
        Self { case: "", invariant, found: found.into() }
    }

    /// The name of the case that failed. The error's source says what it found.
    pub fn case(&self) -> &'static str {
        self.case
    }
}

impl fmt::Display for ConformanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[netscript.command.conformance] {}", self.invariant)
    }
}

impl Error for ConformanceError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.found)
    }
}
