//! What `netscript-contract` and `netscript-service` are built on.
//!
//! Depend on one of those instead. They re-export what applications need, and all else here can
//! change in any release.
//!
//! Each folder uses only those above it:
//!
//! | Folder | Holds |
//! | --- | --- |
//! | `value` | Dates, BigInts, files and patches |
//! | `json` | JSON that can hold those: a tree to read, and an encoder |
//! | `contract` | What a procedure declares, its errors, its events and the context of a call |
//! | `schema` | The published schemas, and the one model that they are read into |
//! | `wire` | Decoding, and the RPC and REST codecs |
//! | `router` | Typed procedures, their handlers and middleware |
//! | `codegen` | OpenAPI, TypeScript, tool lists and the comparison of two documents |
//! | `client` | Typed calls over any transport |

pub mod client;
pub mod codegen;
pub mod contract;
mod json;
pub mod router;
mod schema;
mod value;
pub mod wire;

pub use codegen::OpenApiOptions;
pub use contract::{
    Access, Authentication, BoxError, ConfigError, Context, Contract, Cookie, Error,
    ErrorDeclaration, ErrorSet, Event, EventSender, Events, FromCall, Issue, Principal,
    ProcedureError, ProcedureInfo, SameSite, Scheme, Topic, Undeclared,
};
pub use contract::{
    CredentialSource, ErrorMapper, Problem, ProblemDetails, ProcedureResult, RestFailure,
};
pub use json::PathSegment;
pub use router::{Input, Next, Output, Procedure, Reply, Router};
pub use value::{BigInt, Date, DateError, File, Omittable, Patch};
