//! The macros of `netscript-service`. Use them through that crate or `netscript-contract`.
//!
//! They only parse and report mistakes: what they write are calls to the public builder, and
//! attributes for the derive of schemars.

mod command;
mod contract;
mod docs;
mod json_schema;
mod mistakes;
mod procedure_error;

use proc_macro::TokenStream;
use quote::quote;

// A macro cannot learn through which crate it was reached, so each has one entry per crate.

/// Turns a trait into a contract. See `netscript_contract::contract`.
#[proc_macro_attribute]
pub fn contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    contract::expand(&quote!(::netscript_contract), arguments.into(), item.into()).into()
}

/// [`macro@contract`], for crates that depend on `netscript-service`.
#[proc_macro_attribute]
pub fn service_contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    contract::expand(&quote!(::netscript_service), arguments.into(), item.into()).into()
}

/// Turns a function into a command. See `netscript_service::commands::command`.
#[proc_macro_attribute]
pub fn command(arguments: TokenStream, item: TokenStream) -> TokenStream {
    command::expand(arguments.into(), item.into()).into()
}

/// Derives `schemars::JsonSchema`, with all of schemars' attributes.
///
/// It also publishes what schemars' own derive passes over, such as `length` on a map and serde's
/// `alias` and `other`. A constraint that cannot be enforced fails the service's build.
#[proc_macro_derive(JsonSchema, attributes(schemars, serde, validate, garde))]
pub fn json_schema(item: TokenStream) -> TokenStream {
    json_schema::expand(&quote!(::netscript_contract), item.into()).into()
}

/// [`JsonSchema`], for crates that depend on `netscript-service`.
#[proc_macro_derive(ServiceJsonSchema, attributes(schemars, serde, validate, garde))]
pub fn service_json_schema(item: TokenStream) -> TokenStream {
    json_schema::expand(&quote!(::netscript_service), item.into()).into()
}

/// Derives `netscript_contract::ProcedureError`.
#[proc_macro_derive(ProcedureError, attributes(procedure_error, serde, schemars))]
pub fn procedure_error(item: TokenStream) -> TokenStream {
    procedure_error::expand(&quote!(::netscript_contract), item.into()).into()
}

/// [`ProcedureError`], for crates that depend on `netscript-service`.
#[proc_macro_derive(ServiceProcedureError, attributes(procedure_error, serde, schemars))]
pub fn service_procedure_error(item: TokenStream) -> TokenStream {
    procedure_error::expand(&quote!(::netscript_service), item.into()).into()
}
