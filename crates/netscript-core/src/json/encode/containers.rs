//! Lists, structs, maps and enum variants.

use serde::ser::{self, Serialize};

use super::{EncodeError, Encoder, Written};

/// An open list or struct.
pub(crate) struct Compound<'e, 'a> {
    pub(super) encoder: &'e mut Encoder<'a>,
    pub(super) len: usize,
    /// The struct is serde_json's wrapper around a piece of JSON text.
    pub(super) is_json_text: bool,
}

impl Compound<'_, '_> {
    #[inline(always)]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        let index = self.len;
        self.len += 1;
        self.encoder.under(|| index.into(), |encoder| value.serialize(encoder))
    }
}

macro_rules! lists {
    ($($serde_trait:ident::$method:ident),*) => {$(
        impl ser::$serde_trait for Compound<'_, '_> {
            type Ok = ();
            type Error = EncodeError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
                self.item(value)
            }

            #[inline]
            fn end(self) -> Written {
                Ok(self.encoder.json.end_array_of(self.len == 0)?)
            }
        }
    )*};
}
lists!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
);

impl ser::SerializeStruct for Compound<'_, '_> {
    type Ok = ();
    type Error = EncodeError;

    // Inlined, the key is a constant, and writing it needs no search for characters to escape.
    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Written {
        if self.is_json_text {
            return self.encoder.json_text(&value);
        }
        self.len += 1;
        self.encoder.json.write_key(key)?;
        self.encoder.under(|| key.into(), |encoder| value.serialize(encoder))
    }

    #[inline]
    fn end(self) -> Written {
        if !self.is_json_text {
            self.encoder.json.end_object_of(self.len == 0)?;
        }
        Ok(())
    }
}

/// An open map.
pub(crate) struct Entries<'e, 'a> {
    pub(super) encoder: &'e mut Encoder<'a>,
    pub(super) key: String,
}

impl ser::SerializeMap for Entries<'_, '_> {
    type Ok = ();
    type Error = EncodeError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written {
        self.key = serde_plain::to_string(&key)
            .map_err(|_| <EncodeError as ser::Error>::custom("a map's key must be a scalar"))?;
        Ok(self.encoder.json.write_key(&self.key)?)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        let key = std::mem::take(&mut self.key);
        self.encoder.under(|| key.into(), |encoder| value.serialize(encoder))
    }

    fn end(self) -> Written {
        Ok(self.encoder.json.end_object()?)
    }
}

/// An open `{"Variant": <list or struct>}`.
pub(crate) struct Variant<'e, 'a> {
    content: Compound<'e, 'a>,
    name: &'static str,
    marks_before: usize,
}

impl<'e, 'a> Variant<'e, 'a> {
    pub(super) fn open(
        encoder: &'e mut Encoder<'a>,
        name: &'static str,
        open_content: impl FnOnce(&'e mut Encoder<'a>) -> Result<Compound<'e, 'a>, EncodeError>,
    ) -> Result<Self, EncodeError> {
        encoder.json.start_object()?;
        encoder.json.write_key(name)?;
        let marks_before = encoder.marks.len();
        Ok(Self { content: open_content(encoder)?, name, marks_before })
    }

    fn close(self) -> Written {
        self.content.encoder.nest_marks(self.marks_before, &self.name.into())?;
        Ok(self.content.encoder.json.end_object()?)
    }
}

impl ser::SerializeTupleVariant for Variant<'_, '_> {
    type Ok = ();
    type Error = EncodeError;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        self.content.item(value)
    }

    fn end(self) -> Written {
        self.content.encoder.json.end_array()?;
        self.close()
    }
}

impl ser::SerializeStructVariant for Variant<'_, '_> {
    type Ok = ();
    type Error = EncodeError;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Written {
        ser::SerializeStruct::serialize_field(&mut self.content, key, value)
    }

    fn end(self) -> Written {
        self.content.encoder.json.end_object()?;
        self.close()
    }
}
