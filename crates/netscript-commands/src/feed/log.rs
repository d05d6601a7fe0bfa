//! The port between a feed and a database.

use futures_util::future::BoxFuture;

use crate::Failure;

pub(crate) trait Log: Send + Sync {
    /// The service whose events `caller` sees. It is empty if there is none.
    fn owner(&self, caller: Option<&str>) -> String;

    /// A position at or after every committed event, before which no event is still to commit.
    fn newest(&self) -> BoxFuture<'_, Result<i64, Failure>>;

    /// The next events. No event before the end of the page can commit later.
    fn read<'a>(&'a self, wanted: Wanted<'a>) -> BoxFuture<'a, Result<Page, Failure>>;
}

#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub(crate) service: &'a str,
    /// A JSON array.
    pub(crate) topics: &'a str,
    pub(crate) key: Option<&'a str>,
    pub(crate) after: i64,
    /// The end of an earlier page, to read no further. Only such a read can have a key.
    pub(crate) through: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Page {
    pub(crate) events: Vec<Logged>,
    pub(crate) end: i64,
    pub(crate) is_full: bool,
    /// Whether some of the service's events after the start of the page are gone.
    pub(crate) is_pruned: bool,
}

pub(crate) struct Logged {
    pub(crate) position: i64,
    pub(crate) topic: String,
    pub(crate) key: Option<String>,
    pub(crate) payload: String,
}
