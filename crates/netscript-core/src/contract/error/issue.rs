use std::borrow::Cow;

use serde::Serialize;

use crate::PathSegment;

/// One thing wrong with an input, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Issue {
    path: Vec<PathSegment>,
    message: Cow<'static, str>,
}

impl Issue {
    /// An issue with the input as a whole. [`at`](Self::at) narrows it down.
    pub fn new(message: impl Into<Cow<'static, str>>) -> Self {
        Self { path: Vec::new(), message: message.into() }
    }

    /// Moves the issue one step down: to a field, by its name on the wire, or to a list position.
    #[must_use]
    pub fn at(mut self, segment: impl Into<PathSegment>) -> Self {
        self.path.push(segment.into());
        self
    }

    /// The steps from the root of the input.
    pub fn path(&self) -> &[PathSegment] {
        &self.path
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn nest_under(&mut self, parent: PathSegment) {
        self.path.insert(0, parent);
    }
}
