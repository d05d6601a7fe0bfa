//! The arrays and objects of a tree that is being built.

use std::any::type_name;

use serde::ser::{self, Serialize};
use serde_json::{Map, Value};

use super::CodecError;
use super::text::key_order;
use super::tree::{Builder, Built, NUMBER_TEXT, RAW_TEXT};

/// An array or object under construction.
pub(super) struct Container<'a> {
    builder: &'a mut Builder,
    variant: Option<&'static str>,
    items: Vec<Value>,
    members: Map<String, Value>,
    next_key: String,
    next_is_field: bool,
    /// The value of embedded JSON text, which stands in place of the container.
    embedded: Option<Value>,
}

impl<'a> Container<'a> {
    pub(super) fn new(builder: &'a mut Builder, variant: Option<&'static str>) -> Self {
        Self {
            builder,
            variant,
            items: Vec::new(),
            members: Map::new(),
            next_key: String::new(),
            next_is_field: false,
            embedded: None,
        }
    }

    fn push<T: Serialize + ?Sized>(&mut self, item: &T) -> Built<()> {
        self.items.push(item.serialize(&mut *self.builder)?);
        Ok(())
    }

    fn insert<T: Serialize + ?Sized>(
        &mut self,
        key: String,
        member: &T,
        is_field: bool,
    ) -> Built<()> {
        // `serde_json` would read such an object back as something else.
        if key == RAW_TEXT || key == NUMBER_TEXT {
            return Err(CodecError::invalid("a key is reserved by serde_json"));
        }
        self.builder.budget.item(key.len())?;
        self.builder.wrote_some = false;
        let member = member.serialize(&mut *self.builder)?;
        let Builder { keeps_unset, wrote_some, .. } = *self.builder;
        if !keeps_unset && !wrote_some && is_field && member.is_null() && null_is_unset::<T>() {
            return Ok(());
        }
        match self.members.insert(key, member) {
            Some(_) => Err(CodecError::invalid("an object has a key twice")),
            None => Ok(()),
        }
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: &str, field: &T) -> Built<()> {
        match name {
            RAW_TEXT | NUMBER_TEXT => {
                self.embedded = Some(self.builder.embedded(name, &text_of(field)?)?);
                Ok(())
            }
            _ => self.insert(name.to_owned(), field, true),
        }
    }

    fn finish(self, as_array: bool) -> Built {
        if let Some(value) = self.embedded {
            return Ok(value);
        }
        let content = if as_array { self.items.into() } else { in_key_order(self.members) };
        self.builder.budget.close();
        let Some(variant) = self.variant else { return Ok(content) };
        self.builder.budget.close();
        Ok(Value::from_iter([(variant, content)]))
    }
}

/// Whether a field of type `T` is the same when absent and when `null`. A patch writes the very
/// `None` that an `Option` does, so only the type can tell.
fn null_is_unset<T: ?Sized>() -> bool {
    let name = type_name::<T>().trim_start_matches('&');
    name.starts_with(type_name::<Option<()>>().trim_end_matches("()>"))
        || name == type_name::<Value>()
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
        // A struct that flattens another is written as a map, with a bare `str` for each name.
        // In a real map, a null entry is data.
        self.next_is_field = type_name::<T>() == type_name::<str>();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, member: &T) -> Built<()> {
        let key = std::mem::take(&mut self.next_key);
        self.insert(key, member, self.next_is_field)
    }

    fn end(self) -> Built {
        self.finish(false)
    }
}
