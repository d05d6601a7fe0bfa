/// When a part stops. Phases run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// What takes requests.
    Service,
    /// What works in the background, such as a relay.
    Workers,
    /// Connections to brokers.
    Queue,
    /// Connections to databases.
    Database,
}

/// How far a [`RuntimeHost`](super::RuntimeHost) has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostState {
    /// Shutdown has not begun.
    Running,
    /// Drains are running.
    ShuttingDown,
    /// The report is ready.
    Stopped,
}

/// How one drain ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DrainStatus {
    /// It finished.
    Stopped,
    /// It failed or panicked, and the rest went on.
    Failed,
    /// It was running when the time ran out, and was dropped.
    TimedOut,
    /// The time had run out before its turn.
    Skipped,
}

/// What became of one drain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrainOutcome {
    pub(super) id: String,
    pub(super) phase: Phase,
    pub(super) status: DrainStatus,
    pub(super) error: Option<String>,
}

impl DrainOutcome {
    /// The drain's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The drain's phase.
    pub const fn phase(&self) -> Phase {
        self.phase
    }

    /// How it ended.
    pub const fn status(&self) -> DrainStatus {
        self.status
    }

    /// Why it failed, if it did.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}

/// How an application's shutdown went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostReport {
    pub(super) reason: String,
    pub(super) outcomes: Vec<DrainOutcome>,
}

impl HostReport {
    /// The reason that the first caller gave.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether the time ran out.
    pub fn timed_out(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.status == DrainStatus::TimedOut)
    }

    /// One for each drain, in the order in which they were due.
    pub fn outcomes(&self) -> &[DrainOutcome] {
        &self.outcomes
    }
}
