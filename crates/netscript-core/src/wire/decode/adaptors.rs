//! What the two deserializers share: integers, enums and map keys.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::forward_to_deserialize_any;

/// Offers an integer in the narrowest of the types that every visitor knows.
#[inline]
pub(super) fn visit_integer<'de, V: Visitor<'de>, E: de::Error>(
    value: i128,
    visitor: V,
) -> Result<V::Value, E> {
    match (u64::try_from(value), i64::try_from(value)) {
        (Ok(unsigned), _) => visitor.visit_u64(unsigned),
        (_, Ok(signed)) => visitor.visit_i64(signed),
        _ => visitor.visit_i128(value),
    }
}

/// Presents `"Variant"` or `{"Variant": content}` to an enum's visitor.
pub(super) struct AsEnum<V>(pub(super) V);

impl<'de, V: Visitor<'de>> Visitor<'de> for AsEnum<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_str<E: de::Error>(self, variant: &str) -> Result<V::Value, E> {
        self.0.visit_enum(StrDeserializer::new(variant))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(MapAccessDeserializer::new(map))
    }
}

/// An object's key, which is text but can stand for a number or a boolean.
pub(super) struct Key<'a, E> {
    text: &'a str,
    is_integer: bool,
    error: PhantomData<E>,
}

impl<'a, E: de::Error> Key<'a, E> {
    #[inline]
    pub(super) const fn new(text: &'a str) -> Self {
        Self { text, is_integer: false, error: PhantomData }
    }

    /// Whether it is an integer to a type that does not say what it wants.
    pub(super) const fn integer(self, is_integer: bool) -> Self {
        Self { is_integer, ..self }
    }

    /// `01` is refused: it would be the same key as `1`, and one of their values would be lost.
    fn parse<T: FromStr<Err: Display> + Display>(&self) -> Result<T, String> {
        let value: T = self.text.parse().map_err(|error| format!("bad key: {error}"))?;
        let is_plain = value.to_string() == self.text;
        is_plain.then_some(value).ok_or_else(|| "bad key: it has a needless sign or zero".into())
    }
}

macro_rules! parse_keys {
    ($($method:ident => $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
            visitor.$visit(self.parse().map_err(E::custom)?)
        }
    )*};
}

impl<'de, E: de::Error> Deserializer<'de> for Key<'_, E> {
    type Error = E;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match self.is_integer.then(|| self.parse()) {
            Some(Ok(value)) => visit_integer(value, visitor),
            _ => visitor.visit_str(self.text),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_str(self.text)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_str(self.text)
    }

    parse_keys! {
        deserialize_bool => visit_bool,
        deserialize_i8 => visit_i64, deserialize_i16 => visit_i64, deserialize_i32 => visit_i64,
        deserialize_i64 => visit_i64, deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u64, deserialize_u16 => visit_u64, deserialize_u32 => visit_u64,
        deserialize_u64 => visit_u64, deserialize_u128 => visit_u128
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, E> {
        self.deserialize_any(AsEnum(visitor))
    }

    forward_to_deserialize_any! {
        f32 f64 char bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}
