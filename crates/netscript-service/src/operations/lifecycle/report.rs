//! How starting and stopping went.

use std::{fmt, io};

use tracing::Level;

use crate::observe::logging::log_at;
use crate::support::unwind::describe;
use crate::{BoxError, ConfigError};

/// Why a service stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShutdownReason {
    /// The process got this signal, such as `SIGTERM`.
    Signal(&'static str),
    /// The application asked.
    Manual,
    /// A startup hook failed, or the port could not be bound.
    StartupFailure,
}

/// `signal`, `manual` or `startup-failure`.
impl fmt::Display for ShutdownReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Signal(_) => "signal",
            Self::Manual => "manual",
            Self::StartupFailure => "startup-failure",
        })
    }
}

/// How a shutdown went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShutdownReport {
    pub(super) reason: ShutdownReason,
    pub(super) timed_out: bool,
    pub(super) hooks: Vec<Result<(), String>>,
}

impl ShutdownReport {
    /// What started it.
    pub const fn reason(&self) -> ShutdownReason {
        self.reason
    }

    /// Whether the budget cut off a request or a hook.
    pub const fn timed_out(&self) -> bool {
        self.timed_out
    }

    /// The outcome of each shutdown hook, in the order in which they ran.
    pub fn hooks(&self) -> &[Result<(), String>] {
        &self.hooks
    }

    /// Whether all finished in time and no hook failed.
    pub fn is_clean(&self) -> bool {
        !self.timed_out && self.hook_errors().is_empty()
    }

    fn hook_errors(&self) -> Vec<&str> {
        self.hooks.iter().filter_map(|outcome| Some(outcome.as_ref().err()?.as_str())).collect()
    }

    pub(super) fn log(&self, service: &str) {
        let (level, message) = match self.is_clean() {
            true => (Level::INFO, "Service shutdown completed"),
            false => (Level::WARN, "Service shutdown completed with issues"),
        };
        log_at!(
            level,
            parent: None,
            message,
            service,
            reason = self.reason.to_string(),
            timedOut = self.timed_out,
            hookCount = self.hooks.len(),
            failedHookCount = self.hook_errors().len(),
            hookErrors = serde_json::Value::from(self.hook_errors()).to_string(),
        );
    }
}

/// A shutdown that timed out, or in which a hook failed.
#[derive(Clone, PartialEq, Eq)]
pub struct UncleanShutdown(pub(crate) ShutdownReport);

impl UncleanShutdown {
    /// The details.
    pub const fn report(&self) -> &ShutdownReport {
        &self.0
    }
}

impl fmt::Display for UncleanShutdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let late = self.0.timed_out.then_some("the drain budget ran out");
        let problems: Vec<_> = late.into_iter().chain(self.0.hook_errors()).collect();
        write!(f, "the service did not stop cleanly: {}", problems.join("; "))
    }
}

/// Why a service did not start.
#[non_exhaustive]
pub enum StartError {
    /// Its contract or its options have a mistake.
    Config(ConfigError),
    /// A startup hook failed.
    Hook(BoxError),
    /// It could not listen.
    Listen {
        /// The host and the port.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl From<ConfigError> for StartError {
    fn from(error: ConfigError) -> Self {
        Self::Config(error)
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Config(error) => error.fmt(f),
            Self::Hook(cause) => write!(f, "a startup hook failed: {}", describe(&**cause)),
            Self::Listen { address, cause } => write!(f, "cannot listen on {address}: {cause}"),
        }
    }
}

// `main` prints its error with `Debug`, and a person has to read these.
macro_rules! readable_error {
    ($($type:ty),*) => {$(
        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl std::error::Error for $type {}
    )*};
}
readable_error!(UncleanShutdown, StartError);
