//! What a sink can say of its failure.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use crate::BoxError;

pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Why a delivery failed. The class is all that is stored, and every class is retried alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureClass {
    /// The receiver refused the message.
    Rejected,
    /// The receiver asked for less.
    RateLimited,
    /// The receiver could not be reached, or failed.
    Unavailable,
    /// No answer came in time.
    Timeout,
    /// The answer made no sense.
    InvalidResponse,
    /// The row, the sink or the policy is at fault.
    Misconfigured,
}

impl FailureClass {
    /// The class as it is stored, such as `rate_limited`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::RateLimited => "rate_limited",
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::InvalidResponse => "invalid_response",
            Self::Misconfigured => "misconfigured",
        }
    }

    /// A sink's error of this class, with a cause for the log.
    pub fn because(self, cause: impl Into<BoxError>) -> BoxError {
        self.retry_after(Duration::ZERO, cause)
    }

    /// The same, where the receiver wants no attempt sooner than `wait`. More than 24 hours counts
    /// as 24.
    pub fn retry_after(self, wait: Duration, cause: impl Into<BoxError>) -> BoxError {
        Box::new(Classified {
            class: self,
            cause: cause.into(),
            wait: Some(wait.min(LONGEST_WAIT)),
        })
    }

    /// The same, where the receiver wants no further attempt. The row is a dead letter at once.
    pub fn for_good(self, cause: impl Into<BoxError>) -> BoxError {
        Box::new(Classified { class: self, cause: cause.into(), wait: None })
    }

    /// The class that a sink named, if it did.
    pub(super) fn named_by(error: &BoxError) -> Option<Self> {
        error
            .downcast_ref()
            .copied()
            .or_else(|| error.downcast_ref().map(|Classified { class, .. }| *class))
    }
}

impl fmt::Display for FailureClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[netscript.command.relay] {}", self.name())
    }
}

impl Error for FailureClass {}

#[derive(Debug)]
struct Classified {
    class: FailureClass,
    cause: BoxError,
    wait: Option<Duration>,
}

/// The least time before the next attempt, unless the sink has ruled one out.
pub(super) fn shortest_wait(error: &BoxError) -> Option<Duration> {
    error.downcast_ref().map_or(Some(Duration::ZERO), |Classified { wait, .. }| *wait)
}

impl fmt::Display for Classified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.class.fmt(f)
    }
}

impl Error for Classified {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.cause)
    }
}
