//! Running a procedure: who calls, in what context, through which handler.

mod context;
mod cookie;
mod endpoint;
mod handler;
mod principal;
mod router;
mod signature;

pub use context::{Call, Context, FromCall};
pub use cookie::{Cookie, SameSite, find_cookie};
pub use endpoint::Endpoint;
pub use handler::{Next, Reply};
pub use principal::{Principal, Scheme};
pub use router::Router;
pub(crate) use signature::Codec;
pub use signature::{Input, Output};
