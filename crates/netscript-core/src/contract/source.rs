//! Where the schema of a declared type comes from.

use std::any::TypeId;

use schemars::{JsonSchema, Schema, SchemaGenerator};

/// Makes the schema of one type.
#[derive(Clone, Copy, Debug)]
#[allow(unreachable_pub)] // The sealed part of `Output` names it.
pub struct SchemaSource(pub(crate) fn(&mut SchemaGenerator) -> Schema);

pub(crate) fn schema_source<T: JsonSchema>() -> SchemaSource {
    SchemaSource(SchemaGenerator::subschema_for::<T>)
}

/// `None` for `()`, which stands for no value at all.
pub(crate) fn optional_schema_source<T: JsonSchema + 'static>() -> Option<SchemaSource> {
    (!is_unit::<T>()).then(schema_source::<T>)
}

pub(crate) fn is_unit<T: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<()>()
}
