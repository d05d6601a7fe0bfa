//! Bracket notation: `sort[0][field]=name` in a query or a form.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem::take;

use crate::Error;
use crate::decode::{MAX_DEPTH, Node, Object};

/// A larger number in brackets is a key.
const MAX_INDEX: usize = 9_999;

/// Adds one entry to the tree under `root`.
pub(super) fn insert<'a>(
    root: &mut Object<'a>,
    key: Cow<'a, str>,
    value: Node<'a>,
) -> Result<(), Error> {
    let (name, steps) = match parse(&key) {
        Some((name, steps)) => (name.to_owned().into(), steps),
        None => (key, Vec::new()),
    };
    if steps.len() >= MAX_DEPTH {
        return Err(Error::bad_request(format!("A key nests deeper than {MAX_DEPTH} levels")));
    }
    let clash = || Error::bad_request("A query or form key is used for both a value and an object");
    let mut place = root.entry(name).or_default();
    for step in steps {
        place = child(place, step).ok_or_else(clash)?;
    }
    if !matches!(place, Node::Undefined) {
        place = child(place, String::new()).ok_or_else(clash)?;
    }
    *place = value;
    Ok(())
}

/// The place that `step` names in `parent`. An empty step is the end of a list.
fn child<'n, 'a>(parent: &'n mut Node<'a>, step: String) -> Option<&'n mut Node<'a>> {
    let index = step.parse().ok().filter(|&at: &usize| at <= MAX_INDEX && at.to_string() == step);
    let is_key = index.is_none() && !step.is_empty();
    *parent = match take(parent) {
        Node::Undefined if is_key => Object::new().into(),
        Node::Undefined => Node::Indexed(BTreeMap::new()),
        first @ (Node::Field(_) | Node::File(_)) if step.is_empty() => {
            Node::Indexed([(0, first)].into())
        }
        Node::Indexed(items) if is_key => {
            let entries = items.into_iter().map(|(at, item)| (at.to_string().into(), item));
            entries.collect::<Object<'_>>().into()
        }
        other => other,
    };
    match parent {
        Node::Indexed(items) => {
            let end = || items.last_key_value().map_or(0, |(last, _)| last + 1);
            Some(items.entry(index.unwrap_or_else(end)).or_default())
        }
        Node::Object(entries) if !step.is_empty() => Some(entries.entry(step.into()).or_default()),
        _ => None,
    }
}

/// The name and the unescaped steps of a key, unless it is not in bracket notation.
fn parse(key: &str) -> Option<(&str, Vec<String>)> {
    let (name, rest) = key.split_at(key.find('[')?);
    let (mut chars, mut steps) = (rest.chars(), Vec::new());
    while let Some(opening) = chars.next().filter(|_| steps.len() < MAX_DEPTH) {
        (opening == '[').then_some(())?;
        let mut step = String::new();
        loop {
            match chars.next()? {
                ']' => break,
                '\\' if chars.as_str().starts_with(['[', ']', '\\']) => step.extend(chars.next()),
                c => step.push(c),
            }
        }
        steps.push(step);
    }
    Some((name, steps))
}

/// The key for `step` under `parent`, which is empty at the root.
pub(super) fn join(parent: &str, step: &str) -> String {
    if parent.is_empty() {
        return step.to_owned();
    }
    format!("{parent}[{}]", step.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]"))
}
