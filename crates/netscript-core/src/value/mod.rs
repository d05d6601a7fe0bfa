//! Values that plain JSON cannot express.

mod big_int;
mod date;
mod date_conversions;
mod decimal;
mod file;
mod omittable;
mod patch;

pub use big_int::BigInt;
pub use date::{Date, DateError};
pub(crate) use decimal::Decimal;
pub use file::{Allowance, File};
pub(crate) use file::{Chunks, Disk, Stored, concatenate, in_background};
pub use omittable::Omittable;
pub use patch::Patch;

/// Reserved newtype names, by which the encoder knows these values inside any serde container.
pub(crate) mod marker {
    pub(crate) const BIG_INT: &str = "$netscript::BigInt";
    pub(crate) const DATE: &str = "$netscript::Date";
    pub(crate) const FILE: &str = "$netscript::File";
}

/// The largest integer that a JavaScript number holds exactly.
pub(crate) const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// The pattern of an integer that is written as a string.
pub(crate) const DIGITS: &str = "^-?[0-9]+$";

/// Marks the schema of a `Patch` or an `Omittable`, by that name, until it is published.
pub(crate) const PATCH_MARK: &str = "x-netscript-patch";

/// Implements `JsonSchema` with an inline schema, so that field attributes can add to it.
macro_rules! inline_schema {
    ($type:ident, $schema:tt) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn schema_id() -> std::borrow::Cow<'static, str> {
                concat!("netscript::", stringify!($type)).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
use inline_schema;
