use std::borrow::Cow;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

use crate::{BigInt, PathSegment};

/// One thing wrong with an input, and where. On the wire it has the form of an issue of Zod 4.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    code: &'static str,
    /// What Zod gives with the code, such as `minimum`.
    parameters: Box<Map<String, Value>>,
    path: Vec<PathSegment>,
    message: Cow<'static, str>,
}

impl Issue {
    /// An issue with the input as a whole, whose code is `custom`. [`at`](Self::at) narrows it down.
    pub fn new(message: impl Into<Cow<'static, str>>) -> Self {
        Self::coded("custom", message)
    }

    /// Moves the issue one step down: to a field, by its name on the wire, or to a list position.
    #[must_use]
    pub fn at(mut self, segment: impl Into<PathSegment>) -> Self {
        self.path.push(segment.into());
        self
    }

    /// Zod's name for this kind of issue, such as `too_small`.
    pub const fn code(&self) -> &str {
        self.code
    }

    /// The steps from the root of the input.
    pub fn path(&self) -> &[PathSegment] {
        &self.path
    }

    /// The name of the innermost field on the path: `tags` for an item of `post.tags`.
    pub fn field(&self) -> Option<&str> {
        self.path.iter().rev().find_map(|step| match step {
            PathSegment::Key(name) => Some(&**name),
            PathSegment::Index(_) => None,
        })
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn coded(code: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { code, parameters: Box::default(), path: Vec::new(), message: message.into() }
    }

    pub(crate) fn invalid_type(expected: &str, message: impl Into<Cow<'static, str>>) -> Self {
        Self::coded("invalid_type", message).with("expected", expected)
    }

    pub(crate) fn with(mut self, parameter: &str, value: impl Into<Value>) -> Self {
        self.parameters.insert(parameter.into(), value.into());
        self
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&Value> {
        self.parameters.get(name)
    }

    pub(crate) fn reword(&mut self, message: impl Into<Cow<'static, str>>) {
        self.message = message.into();
    }

    pub(crate) fn nest_under(&mut self, parent: PathSegment) {
        self.path.insert(0, parent);
    }
}

impl Serialize for Issue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let has_big_limits = self.parameter("origin").is_some_and(|origin| origin == "bigint");
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("code", self.code)?;
        for (name, value) in &*self.parameters {
            match value.as_number().and_then(|it| it.as_i128()).filter(|_| has_big_limits) {
                Some(limit) => map.serialize_entry(name, &BigInt::from(limit))?,
                None => map.serialize_entry(name, value)?,
            }
        }
        map.serialize_entry("path", &self.path)?;
        map.serialize_entry("message", &self.message)?;
        map.end()
    }
}
