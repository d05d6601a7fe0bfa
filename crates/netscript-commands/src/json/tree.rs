//! From any `Serialize` to a JSON tree, refusing what `serde_json::to_value` would silently change.

use serde::ser::{self, Serialize};
use serde_json::Value;

use super::containers::Container;
use super::limits::Budget;
use super::{CodecError, JsonLimits};

const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

// `RawValue`, and `Number` under `arbitrary_precision`, serialise as a struct with one such field.
pub(super) const RAW_TEXT: &str = "$serde_json::private::RawValue";
pub(super) const NUMBER_TEXT: &str = "$serde_json::private::Number";

pub(super) type Built<T = Value> = Result<T, CodecError>;

pub(super) fn build<T: Serialize + ?Sized>(value: &T, limits: JsonLimits) -> Built {
    value.serialize(&mut Builder { budget: Budget(limits), keeps_unset: true, wrote_some: false })
}

/// The tree of `value` without the members whose `null` only says that a field is not set.
pub(crate) fn without_unset<T: Serialize + ?Sized>(value: &T) -> Built {
    let budget = Budget(JsonLimits::default());
    value.serialize(&mut Builder { budget, keeps_unset: false, wrote_some: false })
}

pub(super) struct Builder {
    pub(super) budget: Budget,
    pub(super) keeps_unset: bool,
    /// Whether a `Some` has been written since this was last cleared.
    pub(super) wrote_some: bool,
}

/// A whole double becomes an integer, so that it decodes into integer and float types alike.
pub(super) fn double(number: f64) -> Built {
    if !number.is_finite() {
        Err(CodecError::invalid("a number is not finite"))
    } else if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64 {
        Ok((number as i64).into())
    } else {
        Ok(number.into())
    }
}

impl Builder {
    fn scalar(&mut self, value: Value) -> Built {
        self.budget.item(1).map(|()| value)
    }

    fn integer(&mut self, integer: impl TryInto<i64>) -> Built {
        match integer.try_into() {
            Ok(safe) if (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&safe) => {
                self.scalar(safe.into())
            }
            _ => Err(CodecError::invalid("an integer is beyond ±(2^53−1); send it as a string")),
        }
    }

    /// Opens a container, inside `{ variant: … }` if it is the content of an enum variant.
    fn container(&mut self, variant: Option<&'static str>) -> Built<Container<'_>> {
        if let Some(variant) = variant {
            self.budget.open()?;
            self.budget.item(variant.len())?;
        }
        self.budget.open()?;
        Ok(Container::new(self, variant))
    }

    pub(super) fn embedded(&mut self, marker: &str, text: &str) -> Built {
        if marker == RAW_TEXT {
            serde_json::from_str::<Value>(text).map_err(CodecError::invalid)?.serialize(self)
        } else if text.contains(['.', 'e', 'E']) {
            text.parse::<f64>().map_err(CodecError::invalid)?.serialize(self)
        } else {
            text.parse::<i64>().map_err(CodecError::invalid)?.serialize(self)
        }
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {
        $(fn $method(self, integer: $type) -> Built {
            self.integer(integer)
        })*
    };
}

impl<'a> ser::Serializer for &'a mut Builder {
    type Ok = Value;
    type Error = CodecError;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Container<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Container<'a>;

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    integers!(serialize_i128: i128, serialize_u128: u128);

    fn serialize_bool(self, value: bool) -> Built {
        self.scalar(value.into())
    }

    fn serialize_f32(self, number: f32) -> Built {
        // By its own shortest digits: widening would turn 0.1 into 0.10000000149011612.
        self.serialize_f64(number.to_string().parse().map_err(CodecError::invalid)?)
    }

    fn serialize_f64(self, number: f64) -> Built {
        self.scalar(double(number)?)
    }

    fn serialize_char(self, value: char) -> Built {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Built {
        self.budget.item(text.len()).map(|()| text.into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Built {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Built {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Built {
        self.wrote_some = true;
        value.serialize(self)
    }

    fn serialize_unit(self) -> Built {
        self.scalar(Value::Null)
    }

    fn serialize_unit_struct(self, _: &str) -> Built {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Built {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Built {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Built {
        self.collect_map([(variant, value)])
    }

    fn serialize_seq(self, _: Option<usize>) -> Built<Container<'a>> {
        self.container(None)
    }

    fn serialize_tuple(self, _: usize) -> Built<Container<'a>> {
        self.container(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Built<Container<'a>> {
        self.container(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Built<Container<'a>> {
        self.container(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Built<Container<'a>> {
        self.container(None)
    }

    fn serialize_struct(self, name: &str, _: usize) -> Built<Container<'a>> {
        match name {
            RAW_TEXT | NUMBER_TEXT => Ok(Container::new(self, None)),
            _ => self.container(None),
        }
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Built<Container<'a>> {
        self.container(Some(variant))
    }
}
