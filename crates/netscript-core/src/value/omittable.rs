use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::PATCH_MARK;

/// A field that may be left out, but may not be `null`. One that can be cleared is a
/// [`Patch`](super::Patch).
///
/// It needs `#[serde(default)]`, or the service refuses to build. In a type that is also
/// serialized, add `skip_serializing_if = "Omittable::is_absent"`.
///
/// ```
/// # use netscript_contract::prelude::*;
/// #[derive(Deserialize, JsonSchema)]
/// struct Update {
///     #[serde(default)]
///     title: Omittable<String>,
/// }
///
/// let mut title = "Draft".to_owned();
/// serde_json::from_str::<Update>("{}")?.title.apply_to(&mut title);
/// assert_eq!(title, "Draft");
/// assert!(serde_json::from_str::<Update>(r#"{"title":null}"#).is_err());
/// # Ok::<(), BoxError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Omittable<T> {
    /// The field was not sent.
    #[default]
    Absent,
    /// The field was sent.
    Value(T),
}

impl<T> Omittable<T> {
    /// Whether the field was not sent.
    pub const fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// The value, if it was sent.
    pub fn into_option(self) -> Option<T> {
        match self {
            Self::Absent => None,
            Self::Value(value) => Some(value),
        }
    }

    /// Leaves or sets `field`.
    pub fn apply_to(self, field: &mut T) {
        if let Self::Value(value) = self {
            *field = value;
        }
    }
}

impl<T: Serialize> Serialize for Omittable<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => Err(ser::Error::custom(
                "an Omittable field needs #[serde(skip_serializing_if = \"Omittable::is_absent\")]",
            )),
            Self::Value(value) => value.serialize(serializer),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Omittable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::Value)
    }
}

impl<T: JsonSchema> JsonSchema for Omittable<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Omittable_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("netscript::Omittable<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<T>();
        schema.insert(PATCH_MARK.to_owned(), "Omittable".into());
        schema
    }
}
