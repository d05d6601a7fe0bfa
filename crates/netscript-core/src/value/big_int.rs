use std::fmt;
use std::num::{ParseIntError, TryFromIntError};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::DIGITS;
use super::{MAX_SAFE_INTEGER, inline_schema, marker};

/// An integer that is always a JavaScript `bigint`, however small. It holds 128 bits.
///
/// A plain `i64` or `u64` is a `number` while that is exact, and a `bigint` beyond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BigInt(i128);

impl BigInt {
    /// The value.
    pub const fn get(self) -> i128 {
        self.0
    }
}

macro_rules! conversions {
    ($($integer:ty),*) => {$(
        impl From<$integer> for BigInt {
            fn from(value: $integer) -> Self {
                Self(value.into())
            }
        }

        impl TryFrom<BigInt> for $integer {
            type Error = TryFromIntError;

            fn try_from(value: BigInt) -> Result<Self, Self::Error> {
                value.0.try_into()
            }
        }
    )*};
}
conversions!(i32, u32, i64, u64);

impl From<i128> for BigInt {
    fn from(value: i128) -> Self {
        Self(value)
    }
}

impl fmt::Display for BigInt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for BigInt {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl Serialize for BigInt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(marker::BIG_INT, &self.to_string())
    }
}

impl<'de> Deserialize<'de> for BigInt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BigIntVisitor)
    }
}

/// Takes text, and also the integers that travel as a `bigint`: inside a tagged enum or a
/// `flatten`, a client has to present one before serde says whether it wants this or an `i64`.
struct BigIntVisitor;

impl BigIntVisitor {
    fn wide<E: de::Error>(self, value: i128) -> Result<BigInt, E> {
        match value.abs() > MAX_SAFE_INTEGER.into() {
            true => Ok(BigInt(value)),
            false => Err(E::invalid_type(de::Unexpected::Other("number"), &self)),
        }
    }
}

impl de::Visitor<'_> for BigIntVisitor {
    type Value = BigInt;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string of digits")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<BigInt, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<BigInt, E> {
        self.wide(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<BigInt, E> {
        self.wide(value.into())
    }
}

inline_schema!(BigInt, { "type": "string", "pattern": DIGITS, "x-native-type": "bigint" });
