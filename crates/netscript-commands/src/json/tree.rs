//! From any `Serialize` to a JSON tree, refusing what `serde_json::to_value` would silently change.

use serde::ser::{self, Serialize};
use serde_json::{Map, Value};

use super::limits::Budget;
use super::text::key_order;
use super::{CodecError, JsonLimits};

const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

// `RawValue`, and `Number` under `arbitrary_precision`, serialise as a struct with one such field.
const RAW_TEXT: &str = "$serde_json::private::RawValue";
const NUMBER_TEXT: &str = "$serde_json::private::Number";

type Built<T = Value> = Result<T, CodecError>;

pub(super) fn build<T: Serialize + ?Sized>(value: &T, limits: JsonLimits) -> Built {
    value.serialize(&mut Budget(limits))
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

impl Budget {
    fn scalar(&mut self, value: Value) -> Built {
        self.item(1).map(|()| value)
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
            self.open()?;
            self.item(variant.len())?;
        }
        self.open()?;
        Ok(Container { variant, ..Container::new(self) })
    }

    fn embedded(&mut self, marker: &str, text: &str) -> Built {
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

impl<'a> ser::Serializer for &'a mut Budget {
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
        self.item(text.len()).map(|()| text.into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Built {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Built {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Built {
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
            RAW_TEXT | NUMBER_TEXT => Ok(Container::new(self)),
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

/// An array or object under construction.
pub(super) struct Container<'a> {
    budget: &'a mut Budget,
    variant: Option<&'static str>,
    items: Vec<Value>,
    members: Map<String, Value>,
    next_key: String,
    /// The value of embedded JSON text, which stands in place of the container.
    embedded: Option<Value>,
}

impl<'a> Container<'a> {
    fn new(budget: &'a mut Budget) -> Self {
        Self {
            budget,
            variant: None,
            items: Vec::new(),
            members: Map::new(),
            next_key: String::new(),
            embedded: None,
        }
    }

    fn push<T: Serialize + ?Sized>(&mut self, item: &T) -> Built<()> {
        self.items.push(item.serialize(&mut *self.budget)?);
        Ok(())
    }

    fn insert<T: Serialize + ?Sized>(&mut self, key: String, member: &T) -> Built<()> {
        // `serde_json` would read such an object back as something else.
        if key == RAW_TEXT || key == NUMBER_TEXT {
            return Err(CodecError::invalid("a key is reserved by serde_json"));
        }
        self.budget.item(key.len())?;
        match self.members.insert(key, member.serialize(&mut *self.budget)?) {
            Some(_) => Err(CodecError::invalid("an object has a key twice")),
            None => Ok(()),
        }
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: &str, field: &T) -> Built<()> {
        match name {
            RAW_TEXT | NUMBER_TEXT => {
                self.embedded = Some(self.budget.embedded(name, &text_of(field)?)?);
                Ok(())
            }
            _ => self.insert(name.to_owned(), field),
        }
    }

    fn finish(self, as_array: bool) -> Built {
        if let Some(value) = self.embedded {
            return Ok(value);
        }
        let content = if as_array { self.items.into() } else { in_key_order(self.members) };
        self.budget.close();
        let Some(variant) = self.variant else { return Ok(content) };
        self.budget.close();
        Ok(Value::from_iter([(variant, content)]))
    }
}

/// With `preserve_order`, a value must list its keys as its stored text will when that is parsed.
fn in_key_order(members: Map<String, Value>) -> Value {
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by(|(a, _), (b, _)| key_order(a, b));
    members.into_iter().collect()
}

/// The text of a map key, which `serde_json` also lets be a number or a boolean.
fn text_of<T: Serialize + ?Sized>(key: &T) -> Built<String> {
    match serde_json::to_value(key).map_err(CodecError::invalid)? {
        Value::String(text) => Ok(text),
        key @ (Value::Number(_) | Value::Bool(_)) => Ok(key.to_string()),
        _ => Err(CodecError::invalid("a key is not a string")),
    }
}

macro_rules! containers {
    ($($trait:ident::$method:ident($($name:ident)?) => $add:ident, as_array: $as_array:literal;)*) => {
        $(impl ser::$trait for Container<'_> {
            type Ok = Value;
            type Error = CodecError;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &str,)? value: &T) -> Built<()> {
                self.$add($($name,)? value)
            }

            fn end(self) -> Built {
                self.finish($as_array)
            }
        })*
    };
}

containers! {
    SerializeSeq::serialize_element() => push, as_array: true;
    SerializeTuple::serialize_element() => push, as_array: true;
    SerializeTupleStruct::serialize_field() => push, as_array: true;
    SerializeTupleVariant::serialize_field() => push, as_array: true;
    SerializeStruct::serialize_field(name) => field, as_array: false;
    SerializeStructVariant::serialize_field(name) => field, as_array: false;
}

impl ser::SerializeMap for Container<'_> {
    type Ok = Value;
    type Error = CodecError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Built<()> {
        self.next_key = text_of(key)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, member: &T) -> Built<()> {
        let key = std::mem::take(&mut self.next_key);
        self.insert(key, member)
    }

    fn end(self) -> Built {
        self.finish(false)
    }
}
