use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

/// One step into a JSON value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum PathSegment {
    /// An object's key.
    Key(Cow<'static, str>),
    /// A list's position.
    Index(usize),
}

impl PathSegment {
    /// A key from a request, cut short so that an answer cannot be many times the request's size.
    pub(crate) fn clipped(key: &str) -> Self {
        key[..key.floor_char_boundary(256)].to_owned().into()
    }
}

impl fmt::Display for PathSegment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::Index(index) => index.fmt(f),
        }
    }
}

impl From<&'static str> for PathSegment {
    fn from(key: &'static str) -> Self {
        Self::Key(key.into())
    }
}

impl From<String> for PathSegment {
    fn from(key: String) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for PathSegment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}
