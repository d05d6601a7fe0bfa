//! Builds a value with no schema, which is how a client reads an answer: serde alone decides, so
//! a newer server may send more than the client's copy of the contract knows.

use serde::de::{DeserializeOwned, Error as _};

use super::clean::{Clean, Entry};
use super::number::{self, in_64_bits};
use super::refusal::Refusal;
use crate::json::Node;
use crate::value::MAX_SAFE_INTEGER;
use crate::{Issue, PathSegment};

pub(crate) fn unchecked<T: DeserializeOwned>(node: &Node<'_>) -> Result<T, Issue> {
    clean(node).and_then(T::deserialize).map_err(|refusal| refusal.0)
}

fn clean<'a>(node: &'a Node<'a>) -> Result<Clean<'a>, Refusal> {
    Ok(match node {
        Node::Undefined | Node::Null => Clean::Null,
        Node::Bool(value) => Clean::Bool(*value),
        Node::Number(text) => match in_64_bits(text) {
            Some(value) => Clean::Integer(value),
            None => Clean::Float(number::float(text).ok_or_else(|| refusal("must be finite"))?),
        },
        // Only in this range does a plain `i64` or `u64` travel as a BigInt.
        Node::BigInt(text) => in_64_bits(text)
            .filter(|value| value.abs() > MAX_SAFE_INTEGER.into())
            .map_or(Clean::Digits((&**text).into()), Clean::Integer),
        Node::Text(text) | Node::Field(text) | Node::Date(text) => Clean::Text((&**text).into()),
        Node::File(file) => Clean::File(file),
        Node::Invalid(issue) => return Err(refusal(issue)),
        Node::Indexed(_) => return Err(refusal("must be JSON")),
        Node::List(items) => {
            let items = items.iter().enumerate();
            let items = items.map(|(at, item)| clean(item).map_err(|e| e.under(at.into())));
            Clean::List(items.collect::<Result<_, _>>()?)
        }
        Node::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| {
                let value = clean(value).map_err(|e| e.under(PathSegment::clipped(key)))?;
                Ok(Entry::new(key.into(), value))
            });
            Clean::Object(entries.collect::<Result<_, _>>()?)
        }
    })
}

fn refusal(message: &str) -> Refusal {
    Refusal::custom(message)
}
