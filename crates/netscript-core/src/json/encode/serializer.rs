//! Serde's data model, as JSON.

use bytes::Bytes;
use serde::ser::{self, Serialize};

use super::containers::{Compound, Entries, Variant};
use super::{EncodeError, Encoder, Native, SERDE_JSON_TEXT, Written};
use crate::value::{MAX_SAFE_INTEGER, marker};

macro_rules! write_as {
    ($write:ident: $($method:ident($type:ty)),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Written {
            Ok(self.json.$write(value.into())?)
        }
    )*};
}

macro_rules! write_wide_integers {
    ($($method:ident($type:ty)),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Written {
            match i64::try_from(value) {
                Ok(safe) if (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&safe) => {
                    Ok(self.json.write_i64(safe)?)
                }
                _ => self.big_int(value),
            }
        }
    )*};
}

macro_rules! write_floats {
    ($($method:ident($type:ty) with $write:ident),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Written {
            if !value.is_finite() {
                return Err(ser::Error::custom("JSON has no NaN or infinity"));
            }
            Ok(self.json.$write(value)?)
        }
    )*};
}

impl<'e, 'a> ser::Serializer for &'e mut Encoder<'a> {
    type Ok = ();
    type Error = EncodeError;
    type SerializeSeq = Compound<'e, 'a>;
    type SerializeTuple = Compound<'e, 'a>;
    type SerializeTupleStruct = Compound<'e, 'a>;
    type SerializeTupleVariant = Variant<'e, 'a>;
    type SerializeMap = Entries<'e, 'a>;
    type SerializeStruct = Compound<'e, 'a>;
    type SerializeStructVariant = Variant<'e, 'a>;

    write_as!(write_bool: serialize_bool(bool));
    write_as!(write_str: serialize_str(&str));
    write_as!(write_i64: serialize_i8(i8), serialize_i16(i16), serialize_i32(i32));
    write_as!(write_u64: serialize_u8(u8), serialize_u16(u16), serialize_u32(u32));
    write_wide_integers!(serialize_i64(i64), serialize_u64(u64));
    write_wide_integers!(serialize_i128(i128), serialize_u128(u128));
    write_floats!(serialize_f32(f32) with write_f32, serialize_f64(f64) with write_f64);

    fn serialize_char(self, value: char) -> Written {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Written {
        let Some(content) = &mut self.file_content else { return self.collect_seq(bytes) };
        *content = Bytes::copy_from_slice(bytes);
        self.serialize_unit()
    }

    fn serialize_none(self) -> Written {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Written {
        Ok(self.json.write_null()?)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Written {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Written {
        match name {
            marker::FILE => return self.file(&value),
            marker::DATE => self.mark(Native::Date),
            marker::BIG_INT => self.mark(Native::BigInt),
            _ => {}
        }
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        self.json.start_object()?;
        self.field(variant, &value)?;
        Ok(self.json.end_object()?)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'e, 'a>, EncodeError> {
        self.json.start_array()?;
        Ok(Compound { encoder: self, len: 0, is_json_text: false })
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound<'e, 'a>, EncodeError> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound<'e, 'a>, EncodeError> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Variant<'e, 'a>, EncodeError> {
        Variant::open(self, variant, |encoder| encoder.serialize_seq(None))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries<'e, 'a>, EncodeError> {
        self.json.start_object()?;
        Ok(Entries { encoder: self, key: String::new() })
    }

    #[inline]
    fn serialize_struct(self, name: &str, _: usize) -> Result<Compound<'e, 'a>, EncodeError> {
        let is_json_text = name.starts_with(SERDE_JSON_TEXT);
        if !is_json_text {
            self.json.start_object()?;
        }
        Ok(Compound { encoder: self, len: 0, is_json_text })
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Variant<'e, 'a>, EncodeError> {
        Variant::open(self, variant, |encoder| encoder.serialize_struct("", len))
    }
}
