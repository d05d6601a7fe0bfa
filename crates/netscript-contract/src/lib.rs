//! Typed API contracts: procedures, access rules, errors and schemas.
//!
//! A crate that only declares contracts depends on this one. A service depends on
//! `netscript-service`, which re-exports everything here.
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

#[doc(inline)]
pub use netscript_core::{
    Access, Authentication, BigInt, BoxError, ConfigError, Context, Contract, Cookie,
    CredentialSource, Date, DateError, Error, ErrorDeclaration, ErrorMapper, ErrorSet, Event,
    EventSender, Events, File, FromCall, Input, Issue, Next, Omittable, OpenApiOptions, Output,
    Patch, PathSegment, Principal, Problem, ProblemDetails, Procedure, ProcedureError,
    ProcedureInfo, ProcedureResult, Reply, RestFailure, Router, SameSite, Scheme, Topic,
    Undeclared, client,
};
pub use netscript_macros::ProcedureError;
#[doc = include_str!("contract.md")]
pub use netscript_macros::contract;
pub use {bytes, http, schemars, serde, serde_json};

/// What nearly every contract needs.
pub mod prelude {
    // `schemars::JsonSchema` names a trait and a derive, and only a glob lets ours replace the derive.
    mod schema_trait {
        pub use schemars::JsonSchema;
    }
    pub use netscript_macros::JsonSchema;
    pub use schema_trait::*;
    pub use serde::{Deserialize, Serialize};

    pub use crate::client::{ClientError, ClientOptions};
    pub use crate::{
        BigInt, BoxError, ConfigError, Context, Contract, Date, Error, Event, Events, File,
        FromCall, Next, Omittable, OpenApiOptions, Patch, Principal, Procedure, ProcedureError,
        Router, Topic, contract,
    };
}
