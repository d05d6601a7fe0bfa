//! Input that has passed its schema, on its way into serde.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::vec;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer, forward_to_deserialize_any};

use super::adaptors::{AsEnum, Key, visit_integer};
use crate::{File, Issue, PathSegment};

/// The name under which serde_json's `RawValue` asks for JSON text.
pub(super) const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// A value in its declared type, with only the keys that its schema names.
pub(super) enum Clean<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    /// A BigInt of no declared type: an integer if serde asks for one, and otherwise text.
    Digits(&'a str),
    File(&'a File),
    Bytes(&'a [u8]),
    List(Vec<Self>),
    Object(Vec<(Cow<'a, str>, Self)>),
}

/// A Rust type's objection to a value that its schema allowed.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) Issue);

impl Refusal {
    pub(super) fn under(mut self, parent: PathSegment) -> Self {
        self.0.nest_under(parent);
        self
    }
}

impl de::Error for Refusal {
    fn custom<T: Display>(message: T) -> Self {
        // Serde's messages quote the value, however long it is.
        Self(Issue::new(message.to_string().chars().take(300).collect::<String>()))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(Issue::new("is required").at(field))
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.message())
    }
}

impl std::error::Error for Refusal {}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
            match self {
                Self::Digits(digits) => Key::new(digits).$method(visitor),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Clean<'_> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Integer(value) => visit_integer(value, visitor),
            Self::Float(value) => visitor.visit_f64(value),
            Self::Text(Cow::Borrowed(text)) | Self::Digits(text) => visitor.visit_str(text),
            Self::Text(Cow::Owned(text)) => visitor.visit_string(text),
            Self::Bytes(bytes) => visitor.visit_bytes(bytes),
            Self::File(file) => {
                let labels = [file.name(), file.media_type()].map(|text| Self::Text(text.into()));
                let parts = labels.into_iter().chain([Self::Bytes(file.bytes())]);
                Self::List(parts.collect()).deserialize_any(visitor)
            }
            Self::List(items) => {
                let mut items = Items { rest: items.into_iter(), index: 0 };
                let value = visitor.visit_seq(&mut items)?;
                match items.rest.len() {
                    0 => Ok(value),
                    _ => Err(de::Error::custom("has too many items")),
                }
            }
            Self::Object(entries) => {
                visitor.visit_map(Entries { rest: entries.into_iter(), current: None })
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if let Self::Null = self { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        if name != RAW_VALUE {
            return visitor.visit_newtype_struct(self);
        }
        let json = serde_json::to_string(&self).map_err(de::Error::custom)?;
        Self::Object(vec![(name.into(), Self::Text(json.into()))]).deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.deserialize_any(AsEnum(visitor))
    }

    integers!(deserialize_i64 deserialize_i128 deserialize_u64 deserialize_u128);

    forward_to_deserialize_any! {
        bool i8 i16 i32 u8 u16 u32 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map struct identifier ignored_any
    }
}

struct Items<'a> {
    rest: vec::IntoIter<Clean<'a>>,
    index: usize,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Refusal;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some(item) = self.rest.next() else { return Ok(None) };
        let index = self.index;
        self.index += 1;
        seed.deserialize(item).map(Some).map_err(|refusal| refusal.under(index.into()))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Entries<'a> {
    rest: vec::IntoIter<(Cow<'a, str>, Clean<'a>)>,
    current: Option<(Cow<'a, str>, Clean<'a>)>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        self.current = self.rest.next();
        let Some((key, _)) = &self.current else { return Ok(None) };
        let parsed = seed.deserialize(Key::<Refusal>::new(key));
        parsed.map(Some).map_err(|refusal| refusal.under(PathSegment::clipped(key)))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let (key, value) = self.current.take().ok_or_else(|| de::Error::custom("has no key"))?;
        seed.deserialize(value).map_err(|refusal| refusal.under(PathSegment::clipped(&key)))
    }
}

impl Serialize for Clean<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::Bytes(_) => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Integer(value) => serializer.serialize_i128(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Digits(digits) => serializer.serialize_str(digits),
            Self::File(file) => serializer.serialize_str(file.name()),
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
        }
    }
}
