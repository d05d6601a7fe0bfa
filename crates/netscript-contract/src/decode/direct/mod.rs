//! The fast path: from JSON text to a Rust value in one pass, checking the shape on the way.

mod containers;
mod tags;

use std::fmt::{self, Display};
use std::ops::RangeBounds;

use jiter::{Jiter, JiterError, NumberAny, NumberInt, Peek};
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::adaptors::{AsEnum, visit_integer};
use super::check::check;
use super::clean::RAW_VALUE;
use super::{MAX_DEPTH, Node, Target, number};
use crate::Date;
use crate::schema::shape::{Integer, Kind, Shape};
use crate::schema::{ShapeId, Shapes};
use crate::wire::rpc::Tag;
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
    let jiter = Jiter::new(json.as_bytes());
    let tags = Tags::new(tags);
    let mut reader = Reader { json, jiter, shapes, coerce, params, tags, depth: 0, failed: false };
    if !params.is_empty()
        && !matches!(&shapes[shape], Shape { kind: Kind::Object(_), rules } if rules.is_empty())
    {
        return None;
    }
    let peek = reader.jiter.peek().ok()?;
    let value = T::deserialize(Value { reader: &mut reader, shape, peek }).ok()?;
    reader.jiter.finish().ok()?;
    (!reader.failed && reader.tags.are_all_met() && reader.params.is_empty()).then_some(value)
}

struct Reader<'a> {
    json: &'a str,
    jiter: Jiter<'a>,
    shapes: &'a Shapes,
    coerce: bool,
    params: Params<'a>,
    tags: Tags<'a>,
    depth: usize,
    /// Remembers a failure, since a type's own `Deserialize` may swallow the error.
    failed: bool,
}

/// One value, which the reader has peeked at.
struct Value<'r, 'a> {
    reader: &'r mut Reader<'a>,
    shape: ShapeId,
    peek: Peek,
}

#[derive(Debug)]
struct Declined;

type Read<T> = Result<T, Declined>;

#[inline]
const fn require(condition: bool) -> Read<()> {
    if condition { Ok(()) } else { Err(Declined) }
}

impl<'a> Reader<'a> {
    fn node(&mut self, peek: Peek) -> Read<Node<'a>> {
        let levels_left = MAX_DEPTH.saturating_sub(self.depth);
        Node::read(self.json, &mut self.jiter, peek, levels_left).map_err(|_| Declined)
    }

    /// Hands a value that is not worth a path of its own to the full check.
    #[inline(never)]
    fn by_tree<'de, V: Visitor<'de>>(
        &mut self,
        id: ShapeId,
        peek: Peek,
        visitor: V,
    ) -> Read<V::Value> {
        let start = self.jiter.current_index();
        let node = self.node(peek)?;
        let target = Target { shapes: self.shapes, shape: id, coerce: self.coerce };
        let clean = check(target, &node, self.jiter.current_index() - start);
        clean.map_err(|_| Declined)?.deserialize_any(visitor).map_err(|_| Declined)
    }

    #[inline]
    fn integer(&mut self, shape: &Integer, peek: Peek) -> Read<i128> {
        let value = if peek == Peek::String {
            let is_tagged = self.tags.take(Tag::BigInt, self.depth);
            require(self.coerce || (is_tagged && shape.is_wide))?;
            number::big_int(self.jiter.known_str()?).ok_or(Declined)?
        } else {
            match self.jiter.known_number(peek)? {
                NumberAny::Int(NumberInt::Int(value)) => value.into(),
                _ => return Err(Declined),
            }
        };
        require(shape.allowed.contains(&value)).map(|()| value)
    }

    #[inline]
    fn visit<'de, V: Visitor<'de>>(
        &mut self,
        id: ShapeId,
        peek: Peek,
        visitor: V,
    ) -> Read<V::Value> {
        let Shape { kind, rules } = &self.shapes[id];
        match (kind, peek) {
            (Kind::Text(shape), Peek::String) => {
                if shape.is_timestamp {
                    let is_tagged = self.tags.take(Tag::Date, self.depth);
                    require(!is_tagged || self.jiter.clone().known_str()?.parse::<Date>().is_ok())?;
                }
                let text = self.jiter.known_str()?;
                require(shape.has_allowed_length(text) && shape.is_a_choice(text))?;
                if !rules.is_empty() {
                    let value = text.into();
                    require(rules.iter().all(|rule| rule.allows(&value)))?;
                }
                visitor.visit_str(text)
            }
            _ if !rules.is_empty() => self.by_tree(id, peek, visitor),
            (Kind::Integer(shape), _) => visit_integer(self.integer(shape, peek)?, visitor),
            (Kind::Object(shape), Peek::Object) => self.visit_object(shape, visitor),
            (Kind::List(shape), Peek::Array) => self.visit_list(shape, visitor),
            _ => self.visit_rarer(id, peek, visitor),
        }
    }

    fn visit_rarer<'de, V: Visitor<'de>>(
        &mut self,
        id: ShapeId,
        peek: Peek,
        visitor: V,
    ) -> Read<V::Value> {
        match (&self.shapes[id].kind, peek) {
            (Kind::Bool, Peek::True | Peek::False) => {
                visitor.visit_bool(self.jiter.known_bool(peek)?)
            }
            (Kind::Number(shape), _) if peek.is_num() => {
                let value = self.jiter.known_float(peek)?;
                require(value.is_finite() && shape.allowed.contains(&value))?;
                visitor.visit_f64(value)
            }
            (Kind::Date, Peek::String) => {
                self.tags.take(Tag::Date, self.depth);
                let text = self.jiter.known_str()?;
                require(text.parse::<Date>().is_ok())?;
                visitor.visit_str(text)
            }
            (Kind::BigInt, Peek::String) => {
                self.tags.take(Tag::BigInt, self.depth);
                let text = self.jiter.known_str()?;
                require(number::big_int(text).is_some())?;
                visitor.visit_str(text)
            }
            (Kind::Nullable(inner), _) if peek != Peek::Null => self.visit(*inner, peek, visitor),
            (Kind::Tagged(shape), Peek::Object) => {
                // Looking further for the tag would read nested unions again at every level.
                let mut ahead = self.jiter.clone();
                let is_first = ahead.known_object()? == Some(&shape.key);
                match is_first {
                    true => {
                        let variant = shape.variants.get(ahead.next_str()?).ok_or(Declined)?;
                        self.visit(*variant, peek, visitor)
                    }
                    false => self.by_tree(id, peek, visitor),
                }
            }
            _ => self.by_tree(id, peek, visitor),
        }
    }
}

impl<'de> Deserializer<'de> for Value<'_, '_> {
    type Error = Declined;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let value = self.reader.visit(self.shape, self.peek, visitor);
        if value.is_err() {
            self.reader.failed = true;
        }
        value
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.peek != Peek::Null {
            return visitor.visit_some(self);
        }
        let is_allowed = matches!(self.reader.shapes[self.shape].kind, Kind::Nullable(_));
        self.reader.failed |= !is_allowed || self.reader.jiter.known_null().is_err();
        visitor.visit_none()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Read<V::Value> {
        require(name != RAW_VALUE)?;
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        self.deserialize_any(AsEnum(visitor))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl From<JiterError> for Declined {
    #[inline]
    fn from(_: JiterError) -> Self {
        Self
    }
}

impl de::Error for Declined {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

impl Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the input needs a closer look")
    }
}

impl std::error::Error for Declined {}
