//! Reads the envelope `{"json": value, "meta": [[tag, ...path]], "maps": [path]}`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem::take;

use super::Tag;
use crate::json::{Node, Object};
use crate::wire::body::{Body, malformed_json};
use crate::wire::decode::is_digits;
use crate::wire::multipart::Content;
use crate::{Date, Error};

/// The text of the value and the entries of `meta`, if the envelope looks as clients write it.
///
/// This only guesses where the value ends: the text counts if it parses as one whole value.
pub(in crate::wire) fn split(envelope: &str) -> Option<(&str, Vec<Node<'_>>)> {
    const META: &str = r#","meta":"#;
    let inside = envelope.strip_prefix(r#"{"json":"#)?.strip_suffix('}')?;
    let find_meta = || memchr::memmem::rfind(inside.as_bytes(), META.as_bytes());
    let meta_start = inside.ends_with(']').then(find_meta).flatten();
    let split = meta_start.and_then(|at| match Node::parse(&inside[at + META.len()..]) {
        Ok(Node::List(entries)) => Some((&inside[..at], entries)),
        _ => None,
    });
    Some(split.unwrap_or((inside, Vec::new())))
}

pub(in crate::wire) fn input<'a>(body: &'a Body<'_>) -> Result<Node<'a>, Error> {
    let mut parts = HashMap::new();
    let envelope = match body {
        Body::Json("") => return Ok(Node::Undefined),
        Body::Json(json) => json,
        Body::Multipart(all) => {
            parts.extend(all.iter().map(|part| (part.name.as_str(), &part.content)));
            match parts.get("data") {
                Some(Content::Text(json)) => json.as_str(),
                _ => return Err(malformed("the form has no text part `data`")),
            }
        }
        _ => return Err(malformed("its Content-Type must be application/json")),
    };
    let Node::Object(mut envelope) = Node::parse_envelope(envelope).map_err(malformed_json)? else {
        return Err(malformed(r#"it must be an object such as {"json": ...}"#));
    };
    let mut value = envelope.get_mut("json").map(take).unwrap_or_default();
    for (index, path) in paths(&envelope, "maps")?.into_iter().enumerate() {
        let Some(Content::File(file)) = parts.get(index.to_string().as_str()) else {
            return Err(malformed("`maps` names a file that the form does not have"));
        };
        *follow(&mut value, path)? = Node::File(Box::new(file.clone()));
    }
    for entry in paths(&envelope, "meta")? {
        let (tag, path) =
            entry.split_first().ok_or_else(|| malformed("a `meta` entry is empty"))?;
        if let Node::Text(_) = tag {
            return Err(super::version::next_version());
        }
        let place = follow(&mut value, path)?;
        if let Some(tag) = Tag::of(tag) {
            let tagged = tag.apply(take(place));
            *place =
                tagged.ok_or_else(|| malformed("a value does not have the form of its tag"))?;
        }
    }
    Ok(value)
}

fn paths<'n, 'a>(envelope: &'n Object<'a>, key: &str) -> Result<Vec<&'n [Node<'a>]>, Error> {
    let as_list = |node: &'n Node<'a>| match node {
        Node::List(items) => Ok(&items[..]),
        _ => Err(malformed("`meta` and `maps` must be lists of lists")),
    };
    envelope.get(key).map_or(Ok(&[][..]), as_list)?.iter().map(as_list).collect()
}

fn follow<'n, 'a>(root: &'n mut Node<'a>, path: &[Node<'_>]) -> Result<&'n mut Node<'a>, Error> {
    let found = path.iter().try_fold(root, |node, step| match node {
        Node::List(items) => items.get_mut(step.as_index()?),
        Node::Object(entries) => entries.get_mut(step.as_key()?),
        _ => None,
    });
    found.ok_or_else(|| malformed("a path in `meta` or `maps` leads nowhere"))
}

impl Tag {
    /// The value that `node` stands for, unless it has the wrong form for this tag.
    pub(crate) fn apply(self, node: Node<'_>) -> Option<Node<'_>> {
        Some(match (self, node) {
            (Tag::BigInt, Node::Text(text)) if is_digits(&text) => Node::BigInt(text),
            (Tag::Date, Node::Text(text)) if text.parse::<Date>().is_ok() => Node::Date(text),
            (Tag::Date, Node::Text(text)) if text.starts_with(['+', '-']) => {
                Node::Invalid("must be a date in the years 0000 to 9999")
            }
            (Tag::Date, Node::Null) => Node::Invalid("must be a valid date"),
            (Tag::Nan, Node::Null) => Node::Invalid("must not be NaN"),
            (Tag::Undefined, Node::Null) => Node::Undefined,
            (Tag::Url | Tag::RegExp, text @ Node::Text(_)) | (Tag::Set, text @ Node::List(_)) => {
                text
            }
            (Tag::Map, Node::List(pairs)) => map(pairs)?,
            _ => return None,
        })
    }
}

fn map(pairs: Vec<Node<'_>>) -> Option<Node<'_>> {
    let mut entries = Object::default();
    for pair in pairs {
        let Node::List(pair) = pair else { return None };
        let [key, value] = pair.try_into().ok()?;
        let Some(key) = key.as_key() else { return Some(Node::Invalid("must have scalar keys")) };
        *entries.entry(Cow::Owned(key.to_owned())) = value;
    }
    Some(entries.into())
}

fn malformed(problem: &str) -> Error {
    Error::bad_request(format!("Malformed RPC envelope: {problem}"))
}
