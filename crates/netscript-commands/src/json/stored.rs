//! Reading an answer that a TypeScript service may have stored, which leaves out what is not set.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{CanonicalJson, CodecError};

impl CanonicalJson {
    /// Decodes a `T` that says all that this says. It may add the fields that this leaves out.
    pub(crate) fn decode_stored<T: Serialize + DeserializeOwned>(&self) -> Result<T, CodecError> {
        let decoded = T::deserialize(&self.value).or_else(|_| with_nulls(self.value.clone()))?;
        match keeps(&Self::encode(&decoded)?.value, &self.value) {
            true => Ok(decoded),
            false => Err(CodecError::changed()),
        }
    }
}

/// Offers `null` for each missing field, which is how untyped JSON holds `undefined`.
fn with_nulls<T: DeserializeOwned>(mut value: Value) -> Result<T, CodecError> {
    loop {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(decoded) => return Ok(decoded),
            Err(error) => error,
        };
        let holder = error.path().iter().try_fold(&mut value, |value, step| match step {
            Segment::Seq { index } => value.get_mut(index),
            Segment::Map { key } | Segment::Enum { variant: key } => value.get_mut(key),
            Segment::Unknown => None,
        });
        let message = error.inner().to_string();
        let field = message.strip_prefix("missing field `").and_then(|it| it.strip_suffix('`'));
        match holder.and_then(Value::as_object_mut).zip(field) {
            Some((holder, field)) if !holder.contains_key(field) => {
                holder.insert(field.to_owned(), Value::Null)
            }
            _ => return Err(CodecError::misfit(error)),
        };
    }
}

fn keeps(decoded: &Value, stored: &Value) -> bool {
    match (decoded, stored) {
        (Value::Object(decoded), Value::Object(stored)) => stored.iter().all(|(key, stored)| {
            decoded.get(key).map_or_else(|| super::is_blank(stored), |it| keeps(it, stored))
        }),
        (Value::Array(decoded), Value::Array(stored)) => {
            decoded.len() == stored.len() && decoded.iter().zip(stored).all(|(a, b)| keeps(a, b))
        }
        _ => decoded == stored,
    }
}
