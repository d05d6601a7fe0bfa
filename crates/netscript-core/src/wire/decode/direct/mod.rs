//! The fast path: from JSON text to a Rust value in one pass, checking the shape on the way.

mod containers;
mod cursor;
mod tags;

use std::fmt::{self, Display};

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::adaptors::{AsEnum, visit_integer};
use super::check::check;
use super::clean::RAW_VALUE;
use super::tally::Tally;
use super::{Target, number};
use crate::json::{MAX_DEPTH, Node};
use crate::schema::shape::{Kind, Shape};
use crate::schema::{ShapeId, Shapes};
use crate::value::MAX_SAFE_INTEGER;
use cursor::Cursor;
use tags::Tags;

/// Path parameters, which come before the keys of the root object.
type Params<'a> = &'a [(&'a str, Node<'a>)];

/// The value, if `json` is plainly valid. `None` is no verdict.
///
/// `tags` are the entries of an RPC envelope's `meta`.
pub(crate) fn direct<'a, T: DeserializeOwned>(
    target: Target<'a>,
    json: &'a str,
    params: Params<'a>,
    tags: &'a [Node<'a>],
) -> Option<T> {
    let Target { shapes, shape, coerce } = target;
    let root = &shapes[shape];
    let takes_params = matches!(root.kind, Kind::Object(_)) && root.rules.is_empty();
    require(params.is_empty() || takes_params).ok()?;
    let (json, tags) = (Cursor::new(json), Tags::new(tags));
    let mut reader = Reader {
        json,
        shapes,
        coerce,
        params,
        tags,
        depth: 0,
        struct_keys: None,
        may_swallow: false,
        failed: false,
    };
    let (value, errors) = Tally::of(|| T::deserialize(Value { reader: &mut reader, shape }));
    let value = value.ok().filter(|_| errors.declined == 0 || !reader.may_swallow)?;
    let is_all_read = reader.json.peek().is_none() && reader.params.is_empty();
    (is_all_read && reader.tags.are_all_met() && !reader.failed).then_some(value)
}

struct Reader<'a> {
    json: Cursor<'a>,
    shapes: &'a Shapes,
    coerce: bool,
    params: Params<'a>,
    tags: Tags<'a>,
    depth: usize,
    /// The keys that serde reads into the struct that comes next, aliases included.
    struct_keys: Option<&'static [&'static str]>,
    /// Whether there may be a flattened `Option`, which turns an error into `None`.
    may_swallow: bool,
    /// Remembers a failure, since a type's own `Deserialize` may swallow the error.
    failed: bool,
}

/// The reader's next value.
struct Value<'r, 'a> {
    reader: &'r mut Reader<'a>,
    shape: ShapeId,
}

#[derive(Debug)]
struct Declined;

type Read<T> = Result<T, Declined>;

#[inline]
const fn require(condition: bool) -> Read<()> {
    if condition { Ok(()) } else { Err(Declined) }
}

impl<'a> Reader<'a> {
    fn node(&mut self) -> Read<Node<'a>> {
        self.json.node(MAX_DEPTH.saturating_sub(self.depth))
    }

    #[inline(always)]
    fn visit<'de, V: Visitor<'de>>(&mut self, id: ShapeId, visitor: V) -> Read<V::Value> {
        let Shape { kind, rules, .. } = &self.shapes[id];
        match (kind, self.json.peek().filter(|_| rules.is_empty())) {
            (Kind::Text(shape), Some(b'"')) if !shape.is_timestamp => {
                let text = self.json.string()?;
                require(shape.has_allowed_length(&text) && shape.is_a_choice(&text))?;
                visitor.visit_str(&text)
            }
            (Kind::Integer(shape), Some(_)) => match self.json.short_integer().map(i128::from) {
                Some(value) if shape.allowed.contains(&value) => visit_integer(value, visitor),
                Some(_) => Err(Declined),
                None => self.by_tree(id, visitor),
            },
            (Kind::Object(shape), Some(b'{')) => self.visit_object(shape, visitor),
            (Kind::List(shape), Some(b'[')) => self.visit_list(shape, visitor),
            _ => self.visit_rarer(id, visitor),
        }
    }

    #[inline(never)]
    fn visit_rarer<'de, V: Visitor<'de>>(&mut self, id: ShapeId, visitor: V) -> Read<V::Value> {
        let Shape { kind, rules, .. } = &self.shapes[id];
        let inner = match (kind, self.json.peek()) {
            _ if !rules.is_empty() => None,
            (Kind::Any, Some(b'"')) => Some(ShapeId::ANY_TEXT),
            (Kind::Any, Some(b'[')) => Some(ShapeId::ANY_LIST),
            (Kind::Any, Some(b'{')) => Some(ShapeId::ANY_OBJECT),
            (Kind::Any, Some(b'-' | b'0'..=b'9')) => return self.visit_untyped_number(visitor),
            (Kind::Nullable(inner), first) if first != Some(b'n') => Some(*inner),
            (Kind::Tagged(shape), Some(b'{')) => {
                // Looking further for the tag would read nested unions again at every level.
                let mut ahead = self.json;
                let is_first = ahead.take(b'{') && ahead.key().is_ok_and(|key| key == shape.key);
                let tag = is_first.then(|| ahead.node(0).ok()).flatten();
                tag.and_then(|tag| shape.variants.get(tag.as_text()?).copied())
            }
            _ => None,
        };
        match inner {
            Some(inner) => self.visit(inner, visitor),
            None => self.by_tree(id, visitor),
        }
    }

    /// An integer that JavaScript would round is declined: the full check keeps count of those.
    fn visit_untyped_number<'de, V: Visitor<'de>>(&mut self, visitor: V) -> Read<V::Value> {
        let Node::Number(text) = self.node()? else { return Err(Declined) };
        match number::big_int(text) {
            None if !number::is_digits(text) => {
                visitor.visit_f64(number::float(text).ok_or(Declined)?)
            }
            Some(value) if value.unsigned_abs() <= MAX_SAFE_INTEGER as u128 && text != "-0" => {
                visit_integer(value, visitor)
            }
            _ => Err(Declined),
        }
    }

    /// Hands a value that is not worth a path of its own to the full check.
    #[inline(never)]
    fn by_tree<'de, V: Visitor<'de>>(&mut self, id: ShapeId, visitor: V) -> Read<V::Value> {
        let start = self.json.position();
        let node = self.tagged_node()?;
        let target = Target { shapes: self.shapes, shape: id, coerce: self.coerce };
        let checked = check(target, &node, self.json.position() - start);
        let Ok((clean, false)) = checked else { return Err(Declined) };
        self.struct_keys = None;
        clean.deserialize_any(visitor).map_err(|_| Declined)
    }

    /// The next value, with the tag that the envelope puts on it.
    fn tagged_node(&mut self) -> Read<Node<'a>> {
        let node = self.node()?;
        match self.tags.take(self.depth) {
            // An undefined property is an absent one, which serde must not have been told of.
            Some(tag) => {
                tag.apply(node).filter(|node| !matches!(node, Node::Undefined)).ok_or(Declined)
            }
            None => Ok(node),
        }
    }
}

impl<'de> Deserializer<'de> for Value<'_, '_> {
    type Error = Declined;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let value = self.reader.visit(self.shape, visitor);
        if value.is_err() {
            self.reader.failed = true;
        }
        value
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.reader.json.peek() != Some(b'n') {
            return visitor.visit_some(self);
        }
        let is_allowed = matches!(self.reader.shapes[self.shape].kind, Kind::Nullable(_));
        self.reader.failed |= !is_allowed || self.reader.node().is_err();
        visitor.visit_none()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Read<V::Value> {
        require(name != RAW_VALUE)?;
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        self.reader.struct_keys = Some(keys);
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        self.deserialize_any(AsEnum(visitor))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl de::Error for Declined {
    #[cold]
    fn custom<T: Display>(_: T) -> Self {
        Tally::note(|tally| tally.declined += 1);
        Self
    }
}

impl Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the input needs a closer look")
    }
}

impl std::error::Error for Declined {}
