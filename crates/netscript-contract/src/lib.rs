//! Typed API contracts: procedures, access rules, errors, schemas and wire formats.
//!
//! A crate that only declares contracts depends on this one. A service depends on
//! `netscript-service`, which re-exports everything here but [`wire`].
//!
//! ```
//! use netscript_contract::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! pub struct Name {
//!     #[schemars(length(min = 1, max = 40))]
//!     pub name: String,
//! }
//!
//! #[contract]
//! pub trait Greeter {
//!     /// Greet someone by name.
//!     #[procedure(get = "/hello/{name}")]
//!     async fn hello(&self, cx: Context, input: Name) -> Result<String, Error>;
//! }
//!
//! let document = GreeterContract::contract().openapi(&OpenApiOptions::new())?;
//! assert_eq!(document["paths"]["/hello/{name}"]["get"]["operationId"], "hello");
//! # Ok::<(), ConfigError>(())
//! ```

mod call;
pub mod client;
mod contract;
mod decode;
mod encode;
mod error;
mod openapi;
mod schema;
mod typescript;
mod value;
pub mod wire;

pub use call::{
    Context, Cookie, FromCall, Input, Next, Output, Principal, Reply, Router, SameSite, Scheme,
};
pub use contract::{Access, Authentication, Contract, Procedure, ProcedureInfo};
pub use error::{
    BoxError, ConfigError, Error, ErrorDeclaration, ErrorSet, Issue, PathSegment, ProcedureError,
    Undeclared,
};
pub use netscript_macros::ProcedureError;
#[doc = include_str!("contract.md")]
pub use netscript_macros::contract;
pub use openapi::OpenApiOptions;
pub use value::{BigInt, Date, DateError, Event, EventSender, Events, File, Patch};
pub use {bytes, http, schemars, serde, serde_json};

/// What nearly every contract needs.
pub mod prelude {
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use crate::client::{ClientError, ClientOptions};
    pub use crate::{
        BigInt, BoxError, ConfigError, Context, Contract, Date, Error, Event, Events, File,
        FromCall, Next, OpenApiOptions, Patch, Principal, Procedure, ProcedureError, Router,
        contract,
    };
}
