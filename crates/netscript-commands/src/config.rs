use std::fmt;

/// An error of any type, as a sink or a cause carries it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// An option was out of range. Raised at construction, never while a command runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    area: &'static str,
    problem: &'static str,
}

impl ConfigError {
    pub(crate) const fn new(area: &'static str, problem: &'static str) -> Self {
        Self { area, problem }
    }

    /// Gives this error unless `valid`.
    pub(crate) fn unless(self, valid: bool) -> Result<(), Self> {
        if valid { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[netscript.command.{}] {}", self.area, self.problem)
    }
}

impl std::error::Error for ConfigError {}
