use std::fmt;

/// An error of any type, as a sink or a cause carries it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// An option was out of range. Raised at construction, never while a command runs.
#[derive(Clone, PartialEq, Eq)]
pub struct SetupError {
    area: &'static str,
    problem: &'static str,
    rule: Option<&'static str>,
}

impl SetupError {
    pub(crate) const fn new(area: &'static str, problem: &'static str) -> Self {
        Self { area, problem, rule: None }
    }

    /// Names the rule that was broken, where several share a problem.
    pub(crate) const fn by(self, rule: &'static str) -> Self {
        Self { rule: Some(rule), ..self }
    }

    /// Gives this error unless `valid`.
    pub(crate) fn unless(self, valid: bool) -> Result<(), Self> {
        if valid { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[netscript.command.{}] {}", self.area, self.problem)?;
        self.rule.map_or(Ok(()), |rule| write!(f, ": {rule}"))
    }
}

// `main` prints its error with `Debug`, and a person has to read this one.
impl fmt::Debug for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SetupError {}
