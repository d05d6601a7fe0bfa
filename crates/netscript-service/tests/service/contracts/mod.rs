//! Contracts, values and validation.

/// Runs the tests in it twice: `EitherSchema` is the prelude's `JsonSchema` derive, then schemars' own.
macro_rules! with_both_derives {
    ($($item:item)*) => {
        mod by_the_prelude {
            use netscript_service::prelude::JsonSchema as EitherSchema;
            use super::*;
            $($item)*
        }
        mod by_schemars {
            use schemars::JsonSchema as EitherSchema;
            use super::*;
            $($item)*
        }
    };
}

mod aliases;
mod attributes;
mod calls;
mod constraints;
mod documents;
mod groups;
mod inputs;
mod mistakes;
mod omittable;
mod outputs;
mod schemas;
mod sources;
mod ways;
mod zoo;
