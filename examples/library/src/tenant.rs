//! Your own context, and procedure middleware.

use netscript_service::Reply;
use netscript_service::http::Method;
use netscript_service::prelude::*;

use crate::Library;

/// The library that the caller belongs to. A handler's `Context<Tenant>` dereferences to it.
pub(crate) struct Tenant {
    pub(crate) name: String,
}

impl FromCall<Library> for Tenant {
    async fn from_call(_: &Library, cx: &Context) -> Result<Self, Error> {
        let claim = cx.principal()?.claims().get("tenant").and_then(|claim| claim.as_str());
        Ok(Self { name: claim.ok_or_else(|| Error::forbidden("You belong to no library"))?.into() })
    }
}

/// Runs around every call, on each protocol and for each item of a batch.
pub(crate) async fn refuse_writes_by_guests(cx: Context, next: Next) -> Result<Reply, Error> {
    if cx.procedure().method() != Method::GET && cx.principal()?.has_role("guest") {
        return Err(Error::forbidden("Guests can only read"));
    }
    next.run(cx).await
}
