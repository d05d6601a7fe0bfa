use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::mem::replace;

use super::{Checker, check_key};
use crate::json::Node;
use crate::json::encode::SERDE_JSON_TEXT;
use crate::schema::shape::issues::{MAX_LISTED, invalid_key, unrecognized_keys};
use crate::schema::shape::{Field, Kind, List, Object, OtherKeys};
use crate::wire::decode::clean::{self, Clean, Role};
use crate::{Issue, PathSegment};

type Entry<'a> = (Cow<'a, str>, &'a Node<'a>);

static HOLE: Node<'static> = Node::Undefined;

impl<'a> Checker<'a> {
    pub(super) fn list(&mut self, shape: &List, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let item = |checker: &mut Self, index, item| checker.value(shape.item(index), item);
        let faults_before = self.faults;
        let (length, clean) = match node {
            Node::List(items) => (items.len(), self.items(items, item)),
            Node::Indexed(items) => (indexed_length(items), self.indexed(items, item)),
            // `ids=7`, or one uploaded file.
            Node::Field(_) => (1, self.items([node], item)),
            Node::File(_) if self.coerce => (1, self.items([node], item)),
            _ => return None,
        };
        let (length, clean) = match clean {
            Clean::List(mut items) if shape.is_set && self.coerce => {
                let mut seen = HashSet::new();
                items.retain(|item| seen.insert(serde_json::to_string(item).ok()));
                (
                    if self.faults == faults_before { items.len() } else { length },
                    Clean::List(items),
                )
            }
            clean => (length, clean),
        };
        let is_fixed = shape.length.start() == shape.length.end();
        self.size("array", length, &shape.length, is_fixed && shape.leading.is_empty());
        // A tuple or an array of the wrong length is not that type at all.
        if is_fixed && !shape.length.contains(&length) {
            self.faults.misfits += 1;
        }
        Some(clean)
    }

    pub(super) fn object(&mut self, shape: &'a Object, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let entries = self.entries(shape, node)?;
        let mut unknown = Vec::new();
        let mut clean = Vec::with_capacity(entries.len());
        let mut is_present = vec![false; shape.fields.len()];
        // A variant without content has no field for a key to be an alias of.
        let is_bare = shape.fields.values().all(|field| self.shapes.is_tag(field.shape));
        for (mut key, value) in entries {
            let field = shape.field(&key);
            let is_optional = |field: &Field| {
                !field.required && !matches!(self.shapes[field.shape].kind, Kind::Nullable(_))
            };
            let may_be_blank = field.map(|(_, _, it)| it).filter(|it| is_optional(it));
            if matches!(value, Node::Undefined)
                || may_be_blank.is_some_and(|field| self.is_blank(field.shape, value))
            {
                continue;
            }
            let target = field.map_or_else(|| shape.other(&key), |it| OtherKeys::Kept(it.2.shape));
            let role = match (field, target) {
                (Some((_, _, field)), _) if shape.may_flatten_option && !field.required => {
                    let owner = std::ptr::from_ref(shape).addr();
                    Role::Optional { owner, is_nesting: shape.option_depth > 1 }
                }
                (Some(_), _) => Role::Plain,
                (None, OtherKeys::Ignored) => Role::Unknown,
                (None, _) if shape.has_integer_keys => Role::Integer,
                (None, _) if is_bare => Role::Plain,
                (None, _) => Role::Extra,
            };
            let is_repeat = field.is_some_and(|(at, ..)| replace(&mut is_present[at], true));
            let segment = || PathSegment::clipped(&key);
            let key_issues =
                field.map_or_else(|| check_key(self.shapes, shape, &key), |_| Vec::new());
            if !key_issues.is_empty() {
                self.under(segment, |c| c.misfit(|| invalid_key(&key_issues)));
            }
            let value = match target {
                _ if is_repeat => {
                    self.under(segment, |c| c.misfit(|| Issue::new("is sent under two names")))
                }
                OtherKeys::Ignored if !self.is_output && is_bare => continue,
                OtherKeys::Ignored if !self.is_output => Clean::Null,
                OtherKeys::Ignored if shape.has_unlisted_fields => continue,
                OtherKeys::Kept(shape) => self.under(segment, |c| c.value(shape, value)),
                _ if shape.patterns.is_empty() => {
                    unknown.extend((unknown.len() < MAX_LISTED).then(segment));
                    continue;
                }
                _ => self.under(segment, |c| c.misfit(|| invalid_key(&[]))),
            };
            if let Some((_, name, _)) = field {
                key = name.into();
            }
            self.is_in_doubt |= role != Role::Plain;
            clean.push(clean::Entry { key, value, role });
            if self.must_stop() {
                return Some(Clean::Null);
            }
        }
        let is_form = match node {
            Node::Object(entries) => entries.is_form,
            node => matches!(node, Node::Indexed(_)),
        };
        for ((name, field), is_present) in shape.fields.iter().zip(is_present) {
            if field.required && !is_present {
                let value = self.under(|| name.clone().into(), |c| c.absent(field.shape, is_form));
                clean.push(clean::Entry::new(name.into(), value));
            }
        }
        if !unknown.is_empty() {
            self.misfit(|| unrecognized_keys(&unknown));
        }
        Some(Clean::Object(clean))
    }

    /// A value for which no type is declared.
    pub(super) fn untyped(&mut self, node: &'a Node<'a>) -> Clean<'a> {
        let item = |checker: &mut Self, _, item| checker.untyped(item);
        match node {
            Node::Undefined | Node::Null => Clean::Null,
            Node::Bool(value) => Clean::Bool(*value),
            Node::Number(text) => self.untyped_number(text, false),
            Node::BigInt(text) => self.untyped_number(text, true),
            Node::Text(text) | Node::Field(text) | Node::Date(text) => {
                Clean::Text((&**text).into())
            }
            Node::File(_) => self.misfit(|| Issue::new("must be JSON, not a file")),
            Node::Invalid(issue) => self.misfit(|| Issue::new(*issue)),
            Node::List(items) => self.items(items, item),
            Node::Indexed(items) => self.indexed(items, item),
            Node::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| {
                    let value =
                        self.under(|| PathSegment::clipped(key), |c| c.untyped_entry(key, value));
                    clean::Entry::new(key.into(), value)
                });
                Clean::Object(entries.collect())
            }
        }
    }

    /// The same in an output, where it has no limits. A set's rule still has to compare it.
    pub(super) fn sent_as_is(&mut self, node: &'a Node<'a>) -> Clean<'a> {
        let outer = (replace(&mut self.is_trial, true), self.faults);
        let clean = self.untyped(node);
        (self.is_trial, self.faults) = outer;
        clean
    }

    /// Refuses what could not be kept as it is, or could not be sent back.
    fn untyped_entry(&mut self, key: &str, value: &'a Node<'a>) -> Clean<'a> {
        if key.starts_with(SERDE_JSON_TEXT) {
            return self.misfit(|| Issue::new("is a key that serde_json reserves"));
        }
        let known = self.big_ints;
        let clean = self.untyped(value);
        match self.path_bytes_left.checked_sub((self.big_ints - known) * key.len()) {
            Some(left) => self.path_bytes_left = left,
            None => {
                return self.misfit(|| Issue::new("is too long a key for so many large integers"));
            }
        }
        clean
    }

    fn items(
        &mut self,
        items: impl IntoIterator<Item = &'a Node<'a>>,
        check: impl Fn(&mut Self, usize, &'a Node<'a>) -> Clean<'a>,
    ) -> Clean<'a> {
        let mut clean = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            clean.push(self.under(|| index.into(), |checker| check(checker, index, item)));
            if self.must_stop() {
                break;
            }
        }
        Clean::List(clean)
    }

    fn indexed(
        &mut self,
        items: &'a BTreeMap<usize, Node<'a>>,
        check: impl Fn(&mut Self, usize, &'a Node<'a>) -> Clean<'a>,
    ) -> Clean<'a> {
        let length = indexed_length(items);
        let Some(holes_left) = self.holes_left.checked_sub(length - items.len()) else {
            return self.misfit(|| Issue::new("skips too many indexes"));
        };
        self.holes_left = holes_left;
        self.items((0..length).map(|index| items.get(&index).unwrap_or(&HOLE)), check)
    }

    fn entries(&self, shape: &Object, node: &'a Node<'a>) -> Option<Vec<Entry<'a>>> {
        let values = match (shape.patterns.first(), shape.other_keys) {
            (Some(&(_, values)), _) | (None, OtherKeys::Kept(values)) => Some(values),
            // A map whose keys are an enum.
            (None, OtherKeys::Refused) if shape.required_count == 0 => {
                shape.fields.values().next().map(|field| field.shape)
            }
            _ => None,
        };
        let map_values = values.filter(|_| self.coerce).map(|values| &self.shapes[values].kind);
        match node {
            Node::Object(entries) => {
                Some(entries.iter().map(|(key, value)| (Cow::Borrowed(key), value)).collect())
            }
            Node::List(pairs) if map_values.is_some() => pairs.iter().map(pair).collect(),
            // `range=1&range=2` is no struct, unless it is one that has such fields.
            Node::Indexed(items)
                if values.is_none()
                    && items.keys().any(|at| !shape.fields.contains_key(&at.to_string())) =>
            {
                None
            }
            Node::Indexed(items) => {
                // In a map of lists, `m[0][0]=a&m[0][1]=b` is one list, not one pair.
                let is_a_list = |(_, value): &Entry<'_>| {
                    matches!((map_values, value), (Some(Kind::List(_) | Kind::Any), Node::Field(_)))
                };
                let as_pair = |item| pair(item).filter(|entry| !is_a_list(entry));
                let pairs = map_values.and_then(|_| items.values().map(as_pair).collect());
                let by_index = || items.iter().map(|(at, v)| (at.to_string().into(), v)).collect();
                Some(pairs.unwrap_or_else(by_index))
            }
            _ => None,
        }
    }
}

fn indexed_length(items: &BTreeMap<usize, Node<'_>>) -> usize {
    items.last_key_value().map_or(0, |(last, _)| last + 1)
}

/// `[key, value]`, which is how a JavaScript Map travels over REST.
fn pair<'a>(node: &'a Node<'a>) -> Option<Entry<'a>> {
    let (key, value) = match node {
        Node::List(items) if items.len() == 2 => (items.first()?, items.last()?),
        Node::Indexed(items) if items.len() == 2 => (items.get(&0)?, items.get(&1)?),
        _ => return None,
    };
    Some((key.as_key()?.into(), value))
}
