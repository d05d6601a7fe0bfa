//! Input as it was sent, before any type is applied.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiter::{Jiter, JiterError, Peek};
use serde::{Serialize, Serializer, ser};

use super::object::push_sparingly;
use super::{MAX_DEPTH, Object};
use crate::File;

#[derive(Debug, Default)]
pub(crate) enum Node<'a> {
    /// No value at all.
    #[default]
    Undefined,
    Null,
    Bool(bool),
    /// A JSON number as it was written, so that nothing is rounded before its type is known.
    Number(&'a str),
    /// A JSON string.
    Text(Cow<'a, str>),
    /// A value from a path, a query, a header or a form, which can stand for any scalar.
    Field(Cow<'a, str>),
    BigInt(Cow<'a, str>),
    Date(Cow<'a, str>),
    File(Box<File>),
    /// A JavaScript value that fits no type, such as NaN. It holds the issue.
    Invalid(&'static str),
    List(Vec<Self>),
    /// Bracket notation with only indexes for keys: a list, perhaps with holes, or a map.
    Indexed(BTreeMap<usize, Self>),
    Object(Box<Object<'a>>),
}

impl<'a> Node<'a> {
    /// Parses a JSON document. The error says what is wrong and where.
    pub(crate) fn parse(json: &'a str) -> Result<Self, String> {
        Self::parse_levels(json, MAX_DEPTH)
    }

    /// Like [`parse`](Self::parse), with one more level allowed for the envelope around a value.
    pub(crate) fn parse_envelope(json: &'a str) -> Result<Self, String> {
        Self::parse_levels(json, MAX_DEPTH + 1)
    }

    fn parse_levels(json: &'a str, levels: usize) -> Result<Self, String> {
        let mut jiter = Jiter::new(json.as_bytes());
        let read = |jiter: &mut Jiter<'a>| {
            let peek = jiter.peek()?;
            let node = Self::read(json, jiter, peek, levels)?;
            jiter.finish()?;
            Ok(node)
        };
        read(&mut jiter).map_err(|error| match error {
            Unreadable::Syntax(error) => error.description(&jiter),
            Unreadable::TooDeep => format!("it nests deeper than {MAX_DEPTH} levels"),
        })
    }

    /// The value that `json` starts with, and the length of its text.
    pub(crate) fn parse_start(json: &'a str, levels: usize) -> Option<(Self, usize)> {
        let mut jiter = Jiter::new(json.as_bytes());
        let peek = jiter.peek().ok()?;
        Some((Self::read(json, &mut jiter, peek, levels).ok()?, jiter.current_index()))
    }

    /// Reads the value that `jiter`, which is reading `json`, has just peeked at.
    fn read(
        json: &'a str,
        jiter: &mut Jiter<'a>,
        peek: Peek,
        levels_left: usize,
    ) -> Result<Self, Unreadable> {
        let below = || levels_left.checked_sub(1).ok_or(Unreadable::TooDeep);
        Ok(match peek {
            Peek::Null => jiter.known_null().map(|()| Self::Null)?,
            Peek::True | Peek::False => Self::Bool(jiter.known_bool(peek)?),
            Peek::String => Self::Text(keep(json, jiter.known_str()?)),
            Peek::Array => {
                let (below, mut items) = (below()?, Vec::new());
                let mut next = jiter.known_array()?;
                while let Some(peek) = next {
                    push_sparingly(&mut items, Self::read(json, jiter, peek, below)?);
                    next = jiter.array_step()?;
                }
                Self::List(items)
            }
            Peek::Object => {
                let (below, mut entries) = (below()?, Object::default());
                let mut next = jiter.known_object()?.map(|key| keep(json, key));
                while let Some(key) = next {
                    let peek = jiter.peek()?;
                    *entries.entry(key) = Self::read(json, jiter, peek, below)?;
                    next = jiter.next_key()?.map(|key| keep(json, key));
                }
                entries.into()
            }
            _ => {
                let start = jiter.current_index();
                jiter.known_number_bytes(peek)?;
                Self::Number(json.get(start..jiter.current_index()).unwrap_or_default())
            }
        })
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Field(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_index(&self) -> Option<usize> {
        if let Self::Number(digits) = self { digits.parse().ok() } else { None }
    }

    /// The value as an object's key.
    pub(crate) fn as_key(&self) -> Option<&str> {
        match self {
            Self::Number(text) => Some(text),
            Self::Bool(value) => Some(if *value { "true" } else { "false" }),
            Self::BigInt(text) | Self::Date(text) => Some(text),
            _ => self.as_text(),
        }
    }
}

enum Unreadable {
    Syntax(JiterError),
    TooDeep,
}

impl From<JiterError> for Unreadable {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

/// Borrows `text` from `json` if it lies there, which it does unless it had escapes.
fn keep<'a>(json: &'a str, text: &str) -> Cow<'a, str> {
    let start = text.as_ptr().addr().checked_sub(json.as_ptr().addr());
    let slice = start.and_then(|start| json.get(start..start + text.len()));
    slice.map_or_else(|| text.to_owned().into(), Cow::Borrowed)
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Undefined | Self::Null | Self::Invalid(_) => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(text) => match text.parse() {
                Ok(integer) => serializer.serialize_i128(integer),
                Err(_) => serializer.serialize_f64(text.parse().map_err(ser::Error::custom)?),
            },
            Self::Text(text) | Self::Field(text) | Self::BigInt(text) | Self::Date(text) => {
                serializer.serialize_str(text)
            }
            Self::File(_) => serializer.serialize_str("[file]"),
            Self::List(items) => serializer.collect_seq(items),
            Self::Indexed(items) => serializer.collect_seq(items.values()),
            Self::Object(entries) => serializer.collect_map(entries.iter()),
        }
    }
}
