//! The `types` profile: shapes and names that are hard to write in TypeScript. Procedures echo.

mod names;
pub(crate) mod shapes;

use netscript_service::prelude::*;
use netscript_service::{Input, ServiceBuilder};

pub(crate) fn contract() -> Contract {
    router().contract().clone()
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    Ok(define_service(
        router(),
        ServiceOptions::new("types", AuthPolicy::guarded_by_host("A test fixture")),
    ))
}

fn router() -> Router {
    shapes::router().merge(names::router())
}

fn echo<T: Input + Serialize>(procedure: Procedure<T, T>) -> Router {
    Router::new().procedure(procedure.tool(), async |_, input| Ok(input))
}
