//! Looking after the tables: the backlog, redrive and pruning.

use std::time::Duration;

use crate::Failure;

/// The operator's side of a store. None of it needs a relay to be running.
pub trait Maintenance: Sync {
    /// How much is waiting to be delivered. Fails if the database does.
    fn backlog(&self) -> impl Future<Output = Result<Backlog, Failure>> + Send;

    /// Makes a dead letter due now, with fresh attempts and the same id and dedupe key.
    ///
    /// Gives `false`, and changes nothing, unless the message or the event was one. Fails if the
    /// database does.
    fn redrive(&self, id: &str) -> impl Future<Output = Result<bool, Failure>> + Send;

    /// Examines one page of rows in a short transaction, and deletes those that `prune` selects.
    /// Fails if the database does.
    fn prune_page(&self, prune: Prune) -> impl Future<Output = Result<Pruned, Failure>> + Send;

    /// Prunes page after page, and gives the number of rows deleted. If the database fails midway,
    /// some have been deleted.
    fn prune(&self, prune: Prune) -> impl Future<Output = Result<u64, Failure>> + Send {
        async {
            let (mut next, mut deleted) = (Some(prune), 0);
            while let Some(prune) = next {
                let page = self.prune_page(prune).await?;
                deleted += page.deleted;
                next = page.next;
            }
            Ok(deleted)
        }
    }
}

/// What waits for delivery. An event counts once for each subscription.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pending: u64,
    terminal: u64,
    oldest_due_age: Option<Duration>,
}

impl Backlog {
    /// For a store to report its counts.
    pub fn new(pending: u64, terminal: u64, oldest_due_age: Option<Duration>) -> Self {
        Self { pending, terminal, oldest_due_age }
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub(crate) fn and(self, other: Self) -> Self {
        let oldest = self.oldest_due_age.max(other.oldest_due_age);
        Self::new(self.pending + other.pending, self.terminal + other.terminal, oldest)
    }

    /// The rows that are neither published nor terminal, whether or not they are due or leased.
    pub fn pending(&self) -> u64 {
        self.pending
    }

    /// The dead letters: the rows that the relay has given up on.
    pub fn terminal(&self) -> u64 {
        self.terminal
    }

    /// How long the oldest pending row has been due, if any is. An event is due from when it was
    /// emitted, and a message from the time of its next attempt.
    pub fn oldest_due_age(&self) -> Option<Duration> {
        self.oldest_due_age
    }
}

/// The kind of row that a [`Prune`] deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PruneTarget {
    /// Completed receipts.
    Receipts,
    /// Published outbox rows.
    Published,
    /// Published and terminal outbox rows.
    PublishedAndTerminal,
    /// Events that every subscription has taken.
    Events,
}

/// Which old rows to delete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "pass it to `Maintenance::prune`"]
pub struct Prune {
    target: PruneTarget,
    age: Duration,
    cursor: String,
}

impl Prune {
    /// The most rows that one page examines.
    pub const PAGE_SIZE: usize = 100;

    /// Receipts completed more than `age` ago.
    ///
    /// A pruned key executes again, so `age` must exceed the time for which clients retry.
    pub fn receipts(age: Duration) -> Self {
        Self { target: PruneTarget::Receipts, age, cursor: String::new() }
    }

    /// Outbox rows published more than seven days ago.
    pub fn published() -> Self {
        Self {
            target: PruneTarget::Published,
            ..Self::receipts(Duration::from_secs(7 * 24 * 60 * 60))
        }
    }

    /// Like [`published`](Self::published), and terminal rows too, which then cannot be redriven.
    pub fn published_and_terminal() -> Self {
        Self { target: PruneTarget::PublishedAndTerminal, ..Self::published() }
    }

    /// Events emitted more than seven days ago that every subscription has taken. A live feed cannot
    /// resume from before them.
    pub fn events() -> Self {
        Self { target: PruneTarget::Events, ..Self::published() }
    }

    /// Changes the age.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.age = age;
        self
    }

    /// Starts after the row with this id.
    pub fn after(mut self, id: impl Into<String>) -> Self {
        self.cursor = id.into();
        self
    }

    /// The kind of row to delete.
    pub fn target(&self) -> PruneTarget {
        self.target
    }

    /// How long ago a row must have been settled.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// The id after which the page starts; empty for the first page.
    pub fn cursor(&self) -> &str {
        &self.cursor
    }
}

/// The result of pruning one page.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pruned {
    deleted: u64,
    next: Option<Prune>,
}

impl Pruned {
    /// For a store to report a page.
    pub fn new(deleted: u64, next: Option<Prune>) -> Self {
        Self { deleted, next }
    }

    /// The number of rows deleted.
    pub fn deleted(&self) -> u64 {
        self.deleted
    }

    /// The following page, unless this was the last.
    pub fn next_page(self) -> Option<Prune> {
        self.next
    }
}
