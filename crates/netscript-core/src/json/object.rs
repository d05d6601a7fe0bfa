use std::borrow::Cow;
use std::collections::HashMap;

use super::Node;

/// Up to this many keys, searching is cheaper than hashing, in time and in memory.
const FEW: usize = 16;

/// An object's entries, in order. A repeated key keeps its last value, as in JavaScript.
#[derive(Debug, Default)]
pub(crate) struct Object<'a> {
    entries: Vec<(Cow<'a, str>, Node<'a>)>,
    /// Where each key is, once there are more than [`FEW`].
    #[allow(clippy::box_collection)]
    // Most objects have none, and a request can hold millions.
    index: Option<Box<HashMap<Cow<'a, str>, usize>>>,
    /// Whether it comes from a query or a form, which cannot spell an empty list or object.
    pub(crate) is_form: bool,
}

impl<'a> Object<'a> {
    pub(crate) fn form() -> Self {
        Self { is_form: true, ..Self::default() }
    }

    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(key).copied(),
            None => self.entries.iter().position(|(known, _)| known == key),
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Node<'a>> {
        self.position(key).map(|at| &mut self.entries[at].1)
    }

    /// The value of `key`, which starts out undefined.
    pub(crate) fn entry(&mut self, key: Cow<'a, str>) -> &mut Node<'a> {
        let at = self.position(&key).unwrap_or(self.entries.len());
        if at == self.entries.len() {
            if at >= FEW {
                let known =
                    || Box::new(self.entries.iter().map(|(key, _)| key.clone()).zip(0..).collect());
                self.index.get_or_insert_with(known).insert(key.clone(), at);
            }
            push_sparingly(&mut self.entries, (key, Node::Undefined));
        }
        &mut self.entries[at].1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Node<'a>)> {
        self.entries.iter().map(|(key, value)| (&**key, value))
    }
}

impl<'a> IntoIterator for Object<'a> {
    type Item = (Cow<'a, str>, Node<'a>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> Extend<(Cow<'a, str>, Node<'a>)> for Object<'a> {
    fn extend<I: IntoIterator<Item = (Cow<'a, str>, Node<'a>)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| *self.entry(key) = value);
    }
}

impl<'a> FromIterator<(Cow<'a, str>, Node<'a>)> for Node<'a> {
    fn from_iter<I: IntoIterator<Item = (Cow<'a, str>, Node<'a>)>>(entries: I) -> Self {
        let mut object = Object::default();
        object.extend(entries);
        object.into()
    }
}

impl<'a> From<Object<'a>> for Node<'a> {
    fn from(object: Object<'a>) -> Self {
        Self::Object(Box::new(object))
    }
}

/// A `Vec` starts with room for four, which would multiply the memory that `[[[0]]]` costs.
pub(super) fn push_sparingly<T>(items: &mut Vec<T>, item: T) {
    if items.capacity() == 0 {
        items.reserve_exact(1);
    }
    items.push(item);
}
