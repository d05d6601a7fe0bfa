use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::PATCH_MARK;

/// A field of a partial update, which tells "leave it" from "clear it". One that cannot be
/// cleared is an [`Omittable`](super::Omittable).
///
/// It needs `#[serde(default)]`, or the service refuses to build. In a type that is also
/// serialized, add `skip_serializing_if = "Patch::is_absent"`.
///
/// ```
/// # use netscript_contract::prelude::*;
/// #[derive(Deserialize, JsonSchema)]
/// struct Update {
///     #[serde(default)]
///     note: Patch<String>,
/// }
///
/// let mut note = Some("Ring twice".to_owned());
/// serde_json::from_str::<Update>("{}")?.note.apply_to(&mut note);
/// assert!(note.is_some());
/// serde_json::from_str::<Update>(r#"{"note":null}"#)?.note.apply_to(&mut note);
/// assert!(note.is_none());
/// # Ok::<(), BoxError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Patch<T> {
    /// The field was not sent.
    #[default]
    Absent,
    /// The field was sent as `null`.
    Null,
    /// The field was sent with a value.
    Value(T),
}

impl<T> Patch<T> {
    /// Whether the field was not sent.
    pub const fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// The new content of the field, if it was sent.
    pub fn into_change(self) -> Option<Option<T>> {
        match self {
            Self::Absent => None,
            Self::Null => Some(None),
            Self::Value(value) => Some(Some(value)),
        }
    }

    /// Leaves, clears or sets `field`.
    pub fn apply_to(self, field: &mut Option<T>) {
        if let Some(change) = self.into_change() {
            *field = change;
        }
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => Err(ser::Error::custom(
                "a Patch field needs #[serde(skip_serializing_if = \"Patch::is_absent\")]",
            )),
            Self::Null => serializer.serialize_none(),
            Self::Value(value) => serializer.serialize_some(value),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for an option, serde would present a missing field as `null` and so clear it.
        deserializer.deserialize_newtype_struct("Patch", PatchVisitor(PhantomData))
    }
}

struct PatchVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for PatchVisitor<T> {
    type Value = Patch<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Patch<T>, D::Error> {
        Ok(Option::deserialize(inner)?.map_or(Patch::Null, Patch::Value))
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Patch_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("netscript::Patch<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Option::<T>::json_schema(generator);
        schema.insert(PATCH_MARK.to_owned(), "Patch".into());
        schema
    }
}
