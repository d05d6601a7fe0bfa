//! Input that has passed its schema, on its way into serde.

use std::any::type_name;
use std::borrow::Cow;
use std::vec;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer, forward_to_deserialize_any};

use super::adaptors::{AsEnum, Key, visit_integer};
use super::refusal::Refusal;
use crate::value::Decimal;
use crate::{File, PathSegment};

/// The name under which serde_json's `RawValue` asks for JSON text.
pub(super) const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// A value in its declared type, with only the keys that its schema names.
#[derive(Clone, Default)]
pub(super) enum Clean<'a> {
    #[default]
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    /// A BigInt of no declared type: an integer if serde asks for one, and otherwise text.
    Digits(Cow<'a, str>),
    Decimal(Box<Decimal>),
    File(&'a File),
    Bytes(&'a [u8]),
    List(Vec<Self>),
    Object(Vec<Entry<'a>>),
}

#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub(super) key: Cow<'a, str>,
    pub(super) value: Clean<'a>,
    pub(super) role: Role,
}

/// What a key may mean to serde, beyond what the schema says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    /// It is offered as an integer, which serde's buffer would not make of text.
    Integer,
    /// The schema does not name it, and serde is not told of it. It could be an alias.
    Unknown,
    /// It is meant for a flattened map, but could be an alias.
    Extra,
    /// It could be part of a flattened `Option`.
    Optional {
        /// Tells apart the shapes that have one.
        owner: usize,
        /// Whether another is flattened into it, whose fields serde may rightly miss.
        is_nesting: bool,
    },
}

impl<'a> Entry<'a> {
    pub(super) const fn new(key: Cow<'a, str>, value: Clean<'a>) -> Self {
        Self { key, value, role: Role::Plain }
    }
}

impl Clean<'_> {
    /// For a value that was JSON, and so has no files.
    pub(super) fn into_owned(self) -> Clean<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        let entry =
            |it: Entry<'_>| Entry { key: own(it.key), value: it.value.into_owned(), role: it.role };
        match self {
            Self::Null | Self::File(_) | Self::Bytes(_) => Clean::Null,
            Self::Bool(value) => Clean::Bool(value),
            Self::Integer(value) => Clean::Integer(value),
            Self::Float(value) => Clean::Float(value),
            Self::Text(text) => Clean::Text(own(text)),
            Self::Digits(text) => Clean::Digits(own(text)),
            Self::Decimal(value) => Clean::Decimal(value),
            Self::List(items) => Clean::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(entries) => Clean::Object(entries.into_iter().map(entry).collect()),
        }
    }

    /// Offers no key as an integer any more, and says whether there was one.
    pub(super) fn keep_keys_as_text(&mut self) -> bool {
        match self {
            Self::List(items) => {
                items.iter_mut().fold(false, |any, it| any | it.keep_keys_as_text())
            }
            Self::Object(entries) => entries.iter_mut().fold(false, |any, entry| {
                let is_integer = entry.role == Role::Integer;
                entry.role = if is_integer { Role::Plain } else { entry.role };
                any | is_integer | entry.value.keep_keys_as_text()
            }),
            _ => false,
        }
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
            match self {
                Self::Digits(digits) => Key::new(&digits).$method(visitor),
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
            Self::Text(Cow::Owned(text)) => visitor.visit_string(text),
            Self::Text(text) | Self::Digits(text) => visitor.visit_str(&text),
            // The two decimal types have one schema, and only this one holds any number of digits.
            Self::Decimal(value)
                if value.fits_96_bits() || type_name::<V::Value>().ends_with("BigDecimal") =>
            {
                visitor.visit_string(value.to_string())
            }
            Self::Decimal(_) => Err(de::Error::custom("has too many digits to be kept exactly")),
            Self::Bytes(bytes) => visitor.visit_bytes(bytes),
            Self::File(file) => {
                let labels = [file.name(), file.media_type()].map(|text| Self::Text(text.into()));
                let content = match file.on_disk() {
                    Some(stored) => Self::List(vec![Self::Bytes(&stored.token)]),
                    None => Self::Bytes(file.in_memory().map_or(&[], |bytes| bytes)),
                };
                let parts = labels.into_iter().chain([content]);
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
        Self::Object(vec![Entry::new(name.into(), Self::Text(json.into()))])
            .deserialize_any(visitor)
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
    rest: vec::IntoIter<Entry<'a>>,
    current: Option<Entry<'a>>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        self.current = self.rest.find(|entry| entry.role != Role::Unknown);
        let Some(Entry { key, role, .. }) = &self.current else { return Ok(None) };
        let parsed = seed.deserialize(Key::<Refusal>::new(key).integer(*role == Role::Integer));
        parsed.map(Some).map_err(|refusal| refusal.under(PathSegment::clipped(key)))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let Entry { key, value, .. } =
            self.current.take().ok_or_else(|| de::Error::custom("has no key"))?;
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
            Self::Decimal(value) => serializer.collect_str(value),
            Self::File(file) => serializer.serialize_str(file.name()),
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(entries) => {
                let known = entries.iter().filter(|entry| entry.role != Role::Unknown);
                serializer.collect_map(known.map(|entry| (&entry.key, &entry.value)))
            }
        }
    }
}
