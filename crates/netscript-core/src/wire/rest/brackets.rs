//! Bracket notation: `sort[0][field]=name` in a query or a form.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem::take;

use crate::Error;
use crate::json::{MAX_DEPTH, Node, Object};

/// A larger number in brackets is a key.
const MAX_INDEX: usize = 9_999;

/// How many lists and objects a query or a form may hold. Two characters make one, so without a
/// limit a request could cost hundreds of times its size.
const MAX_CONTAINERS: usize = 50_000;

/// The tree of a query or a form, while its entries come in.
#[derive(Default)]
pub(super) struct Form<'a> {
    root: Object<'a>,
    containers: usize,
}

impl<'a> Form<'a> {
    pub(super) fn insert(&mut self, key: Cow<'a, str>, value: Node<'a>) -> Result<(), Error> {
        let (name, mut steps) = match parse(&key) {
            Some((name, steps)) => (name.to_owned().into(), steps.into_iter()),
            None => (key, Vec::new().into_iter()),
        };
        if steps.len() >= MAX_DEPTH {
            return Err(Error::bad_request(format!("A key nests deeper than {MAX_DEPTH} levels")));
        }
        let clash =
            || Error::bad_request("A query or form key is used for both a value and an object");
        let mut place = self.root.entry(name);
        // A place that is taken becomes a list, with the value at its end.
        while let Some(step) =
            steps.next().or_else(|| (!matches!(place, Node::Undefined)).then(String::new))
        {
            self.containers += usize::from(!matches!(place, Node::Indexed(_) | Node::Object(_)));
            place = child(place, step).ok_or_else(clash)?;
        }
        *place = value;
        if self.containers > MAX_CONTAINERS {
            let message =
                format!("A query or a form can hold at most {MAX_CONTAINERS} lists and objects");
            return Err(Error::bad_request(message));
        }
        Ok(())
    }

    pub(super) fn into_object(mut self) -> Object<'a> {
        self.root.is_form = true;
        self.root
    }
}

/// The place that `step` names in `parent`. An empty step is the end of a list.
fn child<'n, 'a>(parent: &'n mut Node<'a>, step: String) -> Option<&'n mut Node<'a>> {
    let index = step.parse().ok().filter(|&at: &usize| at <= MAX_INDEX && at.to_string() == step);
    let is_key = index.is_none() && !step.is_empty();
    *parent = match take(parent) {
        Node::Undefined if is_key => Object::form().into(),
        Node::Undefined => Node::Indexed(BTreeMap::new()),
        first @ (Node::Field(_) | Node::File(_)) if step.is_empty() => {
            Node::Indexed([(0, first)].into())
        }
        Node::Indexed(items) if is_key => {
            let mut entries = Object::form();
            entries.extend(items.into_iter().map(|(at, item)| (at.to_string().into(), item)));
            entries.into()
        }
        other => other,
    };
    match parent {
        Node::Indexed(items) => {
            let end = || items.last_key_value().map_or(0, |(last, _)| last + 1);
            Some(items.entry(index.unwrap_or_else(end)).or_default())
        }
        Node::Object(entries) if !step.is_empty() => Some(entries.entry(step.into())),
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
